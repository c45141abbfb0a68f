#pragma once

// A data set is read by the first labels that are found for it, and .txt files come first. So new
// ones can hide a set's own without replacing any file.

#include <string>

namespace dusknet {

/// Throws if a new .txt file at `path` would be read in place of one that lies elsewhere.
void require_no_hidden_text_labels(const std::string& path);

/// Throws if .txt files in `folder` would be for images that have labels in XML or JSON.
void require_no_labels_of_other_formats(const std::string& folder);

}  // namespace dusknet

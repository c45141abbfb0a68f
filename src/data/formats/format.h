#pragma once

// The ways in which a data set may lie on disk. Those that several tasks read have a file here, and
// a line in registry.cpp. The others are in their task's folder.

#include "base/array.h"
#include "data/data_set.h"

namespace dusknet {

/// What a set of objects must give.
enum class ObjectParts { boxes, outlines, keypoints };

struct DataRequest {
    const std::string& path;
    const DataSpec& spec;
    const DataOptions& options;
    bool for_training;  // or else only the validation samples are wanted

    /// Ends the message if the data has other classes than the network, in place of the usual
    /// advice.
    std::string_view advice_on_classes{};

    ObjectParts parts = ObjectParts::boxes;
    bool skips_text_labels = false;  // since they have been found to lack those
};

struct DataFormat {
    /// Completes the sentence "A data set is ...", for a path that is in no format.
    std::string_view description;

    /// Gives nothing if the path is not of this format, and throws if it is but has a fault.
    std::optional<DataSet> (*load)(const DataRequest& request);

    /// Whether it can settle the input's size, for a cfg that gives none.
    bool sizes_input = false;
};

using DataFormats = std::vector<DataFormat>;

/// The formats of classes and values, in the order that they are tried.
DataFormats common_formats();

/// Loads with the first format that knows the path. Throws, listing the formats, if none does.
DataSet load_any_format(const DataRequest& request, const DataFormats& formats);

/// Takes the request's arrays if it has any, and otherwise loads any format. Then it checks the
/// inputs.
DataSet load_samples(const DataRequest& request, const DataFormats& formats);

/// load_samples(), and then settle_classes().
DataSet load_classes_or_values(const DataRequest& request, const DataFormats& formats);

/// Counts and names the classes of samples that have been loaded. Throws if the outputs do not suit
/// them.
void settle_classes(const DataRequest& request, DataSet& data);

/// Pairs the rows of two arrays. `y` is absent for an autoencoder.
std::unique_ptr<Samples> make_array_samples(Array x, std::optional<Array> y, const DataSpec& spec);

/// Throws unless there is an output for each of the data's `classes`, naming the key to change.
void require_classes(const DataRequest& request, Index classes);

}  // namespace dusknet

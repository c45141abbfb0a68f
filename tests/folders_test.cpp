// The order of the folders of src, as the table in docs/architecture.md gives it.

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// From the top. "training" stands for the tasks' folders of that name.
const std::vector<std::string_view> folders_of_src = split(
    "runtime cli api include jobs convert train training data matrix "
    "predict tasks network layers onnx spec image cfg compute base",
    ' ');

/// The place of a file's folder in that list, or the list's length if it has none.
Index depth_of_folder(const std::string& file) {
    const bool is_training =
        file.starts_with("tasks/") && file.find("/training/") != std::string::npos;
    const std::string_view folder = is_training ? "training" : split(file, '/')[0];
    return std::ranges::find(folders_of_src, folder) - folders_of_src.begin();
}

std::vector<std::string> our_headers_in(const std::string& file) {
    constexpr std::string_view directive = "#include \"";
    std::vector<std::string> headers;
    for (const std::string& line : read_lines("src/" + file, "source")) {
        if (line.starts_with(directive)) {
            headers.emplace_back(split(line, '"')[1]);
        }
    }
    return headers;
}

TEST(Folders, EachIncludesOnlyThoseBelowIt) {
    Index includes = 0;
    for (const std::string& path : list_files("src")) {
        const std::string file = relative_path(path, "src");
        ASSERT_LT(depth_of_folder(file), std::ssize(folders_of_src)) << "the list lacks " << file;
        for (const std::string& header : our_headers_in(file)) {
            EXPECT_GE(depth_of_folder(header), depth_of_folder(file))
                << file << " includes " << header;
            ++includes;
        }
    }
    EXPECT_GT(includes, 1000);
}

TEST(Folders, ALayerNeedsNeitherOnnxNorResizing) {
    std::set<std::string> reached;
    for (std::vector<std::string> next{"layers/layer.h"}; !next.empty();) {
        const std::string header = next.back();
        next.pop_back();
        if (reached.insert(header).second) {
            EXPECT_TRUE(!header.starts_with("onnx/") && header != "image/resize.h") << header;
            std::ranges::copy(our_headers_in(header), std::back_inserter(next));
        }
    }
    EXPECT_TRUE(reached.contains("spec/data_spec.h"));
}

}  // namespace
}  // namespace dusknet

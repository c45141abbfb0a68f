#include "data/formats/split_names.h"

#include <array>
#include <cctype>
#include <map>
#include <set>

#include "base/text.h"
#include "cfg/section.h"

namespace dusknet {
namespace {

/// "seg_train2" and "SegTrain" both give "seg" and "train".
std::vector<std::string> words_in(std::string_view name) {
    std::string spaced;
    unsigned char before = 0;
    for (const unsigned char letter : name) {
        spaced += std::isupper(letter) != 0 && std::islower(before) != 0 ? " " : "";
        spaced += std::isalpha(letter) != 0 || letter >= 0x80 ? static_cast<char>(letter) : ' ';
        before = letter;
    }
    std::vector<std::string> words;
    for (const std::string_view word : split(spaced, ' ')) {
        if (!word.empty()) {
            words.push_back(lower_case(word));
        }
    }
    return words;
}

}  // namespace

std::optional<NamedSplit> as_split(const std::string& name) {
    using enum SplitRole;
    static const std::map<std::string, SplitRole> role_words{
        {"train", training},        {"training", training},   {"trainset", training},
        {"valid", validation},      {"val", validation},      {"validation", validation},
        {"valset", validation},     {"test", testing},        {"testing", testing},
        {"testset", testing},       {"pred", unlabelled},     {"prediction", unlabelled},
        {"unlabelled", unlabelled}, {"unlabeled", unlabelled}};
    const std::set<std::string> fillers{"set", "data", "dataset", "images", "split"};
    std::set<SplitRole> roles;
    bool is_plain = true;
    for (const std::string& word : words_in(name)) {
        if (role_words.contains(word)) {
            roles.insert(role_words.at(word));
        } else if (!fillers.contains(word)) {
            is_plain = false;
        }
    }
    return roles.size() == 1 ? std::optional(NamedSplit{name, *roles.begin(), is_plain})
                             : std::nullopt;
}

}  // namespace dusknet

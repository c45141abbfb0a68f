#include "tasks/detect/training/formats/class_match.h"

#include <fmt/ranges.h>

#include "base/fail.h"
#include "base/lists.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/unicode.h"

namespace dusknet {
namespace {

std::string advice_to_fit() {
    return fmt::format("; add {} to size the network to the data", spell_flag("fit"));
}

/// "cat, dog and 78 more"
std::string list_briefly(const std::vector<std::string>& names) {
    const Index shown = std::min<Index>(std::ssize(names), 8);
    const Index others = std::ssize(names) - shown;
    return fmt::format("{}{}", fmt::join(names.begin(), names.begin() + shown, ", "),
                       others > 0 ? fmt::format(" and {} more", others) : "");
}

class ClassMatcher {
public:
    ClassMatcher(const BoxSet& set, const DataRequest& request)
        : set_(set), request_(request), own_(set.names), given_(request.options.names) {
        for (const BoxSplit* split : {&set.train, &set.valid}) {
            for (const AnnotatedImage& image : split->images) {
                note_classes_of(image);
            }
        }
        if (!fits() && std::ssize(given_.names) > in_cfg()) {
            given_.names.resize(in_cfg());
        }
    }

    ClassMatch match() {
        if (!own_.names.empty() && is_lenient() && first_uses_.size() > own_.names.size()) {
            own_ = {};  // they cannot be the names of these labels
        }
        if (!own_.names.empty()) {
            require_numbers_below(std::ssize(own_.names), own_.path, "");
        } else if (set_.classes > 0) {
            require_numbers_below(set_.classes, request_.path, "");
        } else if (given_.names.empty()) {
            refuse_stray_number();
        }
        if (!own_.names.empty() && !given_.names.empty()) {
            if (std::optional<ClassMatch> by_name = match_by_name()) {
                return std::move(*by_name);
            }
            // Names that were only found beside the cfg are those of some other model.
            if (request_.for_training && given_.path != request_.spec.names_path) {
                given_ = {};
            }
        }
        return match_by_number();
    }

private:
    bool fits() const {
        return request_.spec.targets.fits_data;
    }

    Index in_cfg() const {
        return request_.spec.targets.classes;
    }

    /// Darknet scores a model on any labels whose numbers it has.
    bool is_lenient() const {
        return set_.numbers_suffice && !request_.for_training;
    }

    void note_classes_of(const AnnotatedImage& image) {
        for (const Annotation& object : image.objects) {
            first_uses_.resize(std::max<Index>(std::ssize(first_uses_), object.number + 1));
            boxes_.resize(first_uses_.size());
            ++boxes_[object.number];
            if (std::string& place = first_uses_[object.number]; place.empty()) {
                place = object.line > 0 ? fmt::format("{}:{}", image.labels, object.line)
                                        : image.labels;
            }
        }
    }

    void require_numbers_below(Index count, const std::string& owner,
                               std::string_view advice) const {
        for (Index number = count; number < std::ssize(first_uses_); ++number) {
            if (!first_uses_[number].empty()) {
                fail("{}: the class is {}, but the classes of {} are the numbers 0 to {}{}",
                     first_uses_[number], number, owner, count - 1, advice);
            }
        }
    }

    /// Unnamed labels have as many classes as their greatest number says, so a slip there would
    /// size the network. They may well skip some numbers, as a part of a larger set does.
    void refuse_stray_number() const {
        Index below = -1;
        for (Index number = 0; number < std::ssize(boxes_); ++number) {
            const Index widest_gap = boxes_[number] == 1 && below >= 0 ? 100 : 1000;
            if (boxes_[number] > 0 && number - below > widest_gap &&
                (fits() || number >= in_cfg())) {
                fail(
                    "{}: the class is {}, but no label has a class from {} to {}; correct it, or "
                    "if there are so many classes, name them in classes.txt",
                    first_uses_[number], number, below + 1, number - 1);
            }
            below = boxes_[number] > 0 ? number : below;
        }
    }

    /// Whether Darknet's numbers may count, though the names are not all the model's. `numbers` has
    /// the model's class for each name. A name that both have in different places forbids it,
    /// unless a new run is to take the data's names.
    bool numbers_may_count(const std::vector<Index>& numbers) const {
        const bool keeps_names = !request_.for_training || given_.path == request_.spec.names_path;
        for (Index i = 0; keeps_names && i < std::ssize(numbers); ++i) {
            if (numbers[i] >= 0 && numbers[i] != i) {
                return false;
            }
        }
        return is_lenient() || (set_.numbers_suffice && own_.names.size() == given_.names.size());
    }

    /// Gives nothing if the numbers are to count instead.
    std::optional<ClassMatch> match_by_name() const {
        std::vector<Index> numbers = find_classes(own_.names, given_.names);
        for (size_t i = 0; i < first_uses_.size(); ++i) {
            if (numbers[i] >= 0 || first_uses_[i].empty()) {
                continue;
            }
            const std::string problem =
                fmt::format("{}: the class \"{}\" is not among the names in {} ({})",
                            first_uses_[i], own_.names[i], given_.path, list_briefly(given_.names));
            if (numbers_may_count(numbers)) {
                request_.options.warn(problem + ", so classes are matched by their numbers");
                return std::nullopt;
            }
            fail("{}{}", problem, request_.for_training && !fits() ? advice_to_fit() : "");
        }
        return ClassMatch{given_, std::ssize(given_.names), std::move(numbers)};
    }

    ClassMatch match_by_number() const {
        ClassMatch match{given_.names.empty() ? own_ : given_, in_cfg(), {}};
        const Index named = std::ssize(match.names.names);
        const Index stated = named > 0 ? named : set_.classes;
        const Index in_data = stated > 0 ? stated : std::ssize(first_uses_);
        if (fits()) {
            match.count = in_data;
            require_numbers_below(match.count, match.names.path, "");
        } else {
            // Unnamed labels to validate with need not have every class.
            const bool must_agree =
                stated > 0 ? !is_lenient() : request_.for_training && in_data < in_cfg();
            if (must_agree && in_data != in_cfg()) {
                const std::string listed =
                    named > 0 ? fmt::format(" ({})", list_briefly(match.names.names)) : "";
                fail_as_other_classes(
                    fmt::format("{} has {}{}", request_.path, count_of(in_data, "class"), listed),
                    request_);
            }
            require_numbers_below(match.count, request_.spec.cfg_path,
                                  request_.for_training ? advice_to_fit() : "");
        }
        match.names.names.resize(named >= match.count ? match.count : 0);
        match.numbers = indices_below(std::ssize(first_uses_));
        return match;
    }

    const BoxSet& set_;
    const DataRequest& request_;
    ClassNames own_;
    ClassNames given_;
    std::vector<std::string> first_uses_;  // "file:line" for each number; empty if it has no box
    std::vector<Index> boxes_;             // how many each number has
};

}  // namespace

ClassMatch match_classes(const BoxSet& set, const DataRequest& request) {
    return ClassMatcher(set, request).match();
}

ClassNumbers::ClassNumbers(std::vector<std::string> names) : names_(std::move(names)) {
    for (Index i = 0; i < std::ssize(names_); ++i) {
        numbers_.emplace(normal_name(names_[i]), i);
    }
}

Index ClassNumbers::of(const std::string& name) {
    const auto [found, is_new] = numbers_.try_emplace(name, std::ssize(names_));
    if (is_new) {
        names_.push_back(name);
    }
    return found->second;
}

bool needs_every_class(const DataRequest& request) {
    return request.for_training || request.options.names.names.empty();
}

void fail_as_other_classes(const std::string& fact, const DataRequest& request) {
    fail("{}, but {} has {}{}", fact, request.spec.cfg_path,
         count_of(request.spec.targets.classes, "class"),
         request.for_training
             ? advice_to_fit()
             : fmt::format("; if both have names, as from {}, they are matched by those",
                           spell_option("names", "FILE")));
}

}  // namespace dusknet

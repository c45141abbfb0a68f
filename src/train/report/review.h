#pragma once

#include "data/near_duplicates.h"
#include "train/validation/evaluator.h"

namespace dusknet {

/// An evaluation with what it says of the data: the worst results, and the labels to doubt.
class Review {
public:
    static constexpr Index usual_training_samples = 5000;

    struct Suspect : Finding {
        const Samples* samples;
    };

    /// It keeps references to what it is given.
    Review(const Metric& metric, const Report& report);

    /// Also doubts the labels of about `most` training samples, and looks for copies of the
    /// validation images among all of them.
    void look_into(const Samples& samples, Model& model, Index most,
                   const DetectionRules& rules = {});

    // What `valid` prints. docs/commands.md lists JSON's fields.
    std::string text() const;
    Json json() const;

    /// Those that the report's options ask for.
    void save_pictures() const;

    const Metric& metric;
    Report report;
    const Samples* train = nullptr;  // if it has been looked into
    Index train_samples_seen = 0;
    std::vector<Suspect> suspects;  // the surest first
    std::vector<NearDuplicate> duplicates;

private:
    void add_suspects(const Metric& found_by, const Samples& samples);
};

}  // namespace dusknet

#include "base/fail.h"
#include "tasks/classify/classify.h"
#include "tasks/text/text_form.h"

namespace dusknet {
namespace {

/// Predicts a text's next byte, each of whose values is a class. See generation.h.
class PredictText final : public Classify {
public:
    bool takes(const DataSpec& spec) const override {
        return TextForm::of(spec).has_value();
    }

    bool has_option(std::string_view name) const override {
        return name == "prompt" || Classify::has_option(name);
    }

    void check_takes_images(const Architecture& network, const CommandLine& line) const override {
        fail("{} is a model of text, which takes no images. To write text with it:\n  {}",
             network.path, line("generate"));
    }
};

}  // namespace

const Task& text_task() {
    static const PredictText task;
    return task;
}

}  // namespace dusknet

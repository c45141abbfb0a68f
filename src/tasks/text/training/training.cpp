#include "tasks/classify/training/training.h"
#include "base/fail.h"
#include "base/files.h"
#include "base/spelling.h"
#include "tasks/text/text_form.h"

namespace dusknet {
namespace {

class TextTraining final : public ClassifyTraining {
public:
    DataSet load(const DataRequest& request) const override {
        DataRequest of_text = request;
        if (request.spec.input.is_sequence()) {
            of_text.advice_on_classes = "; it is a model of text, which learns from a text file";
        }
        return ClassifyTraining::load(of_text);
    }

    /// Throws if the model could see the bytes of a text that it is to predict, and warns if it has
    /// no past to go by.
    void check(const Model& model, const DataSet& data, const std::string& path,
               const Warn& warn) const override {
        const Architecture& network = model.architecture();
        const Samples& samples = data.train ? *data.train : *data.valid;
        const std::optional<TextForm> form = TextForm::of(network.data);
        if (!form || !is_file(path) || samples.targets->as<TokenRuns>() == nullptr) {
            return;
        }
        for (const auto& layer : network.layers) {
            if (form->predictions > 1 && layer->receptive_field == ReceptiveField::all) {
                fail(
                    "{}: {} may see the bytes that are to be predicted, so its scores would mean "
                    "nothing. Give [attention] causal=1, and pad a wide convolution only on the "
                    "left",
                    network.path, describe_layer(*layer));
            }
        }
        const auto is_recurrent = [](const auto& layer) {
            return layer->receptive_field == ReceptiveField::past;
        };
        if (form->context == 1 && std::ranges::any_of(network.layers, is_recurrent)) {
            warn(
                "each sample is a single byte, so the recurrent layers have nothing to remember; "
                "add " +
                spell_key("time_steps=64"));
        }
    }

    std::vector<std::string> command_to_try(const Architecture& network, const DataSet& data,
                                            const std::string& image) const override {
        return data.classes == 0 ? std::vector<std::string>{"generate"}
                                 : ClassifyTraining::command_to_try(network, data, image);
    }
};

}  // namespace

const TaskTraining& text_training() {
    static const TextTraining training;
    return training;
}

}  // namespace dusknet

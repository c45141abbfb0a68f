#include "convert/draft/classifier_end.h"

#include "base/spelling.h"
#include "convert/draft/fusion.h"

namespace dusknet {
namespace {

/// Takes the logistic function off the end, if it is there.
void end_before_sigmoid(Draft& draft) {
    DraftLayer& last = draft.layers[draft.outputs[0]];
    if (last.activation != Activation::logistic) {
        return;
    }
    last.activation = Activation::linear;
    if (last.type == "activation") {
        draft.outputs = last.inputs;
    }
}

/// Takes a fused draft from one score z to the scores 0 and z, whose softmax is 1 - sigmoid(z) and
/// sigmoid(z). If it can, it widens the layer that weighs the features, which fitting then resizes.
void add_score_of_zero(Draft& draft) {
    std::vector<DraftLayer*> ending;  // from the last layer back to the one before any pooling
    for (Index i = draft.outputs[0]; i != network_input; i = draft.layers[i].inputs[0]) {
        const std::string& type = ending.emplace_back(&draft.layers[i])->type;
        if (type != "avgpool" && type != "global_maxpool") {
            break;
        }
    }
    DraftLayer* scores = ending.empty() ? nullptr : ending.back();
    if (scores == nullptr || scores->weights.empty() || scores->normalization ||
        scores->is_frozen || scores->activation != Activation::linear) {
        draft.outputs = {draft.connected(draft.outputs[0], {{2, 1}, {0, 1}}, {})};
        return;
    }
    scores->weights.insert(scores->weights.begin(), scores->weights.size(), 0);
    scores->biases.insert(scores->biases.begin(), 0);
    std::ranges::replace(scores->keys, std::string("output=1"), std::string("output=2"));
    std::ranges::replace(scores->keys, std::string("filters=1"), std::string("filters=2"));
    for (DraftLayer* layer : ending) {
        layer->shape.channels = 2;
    }
}

}  // namespace

void end_with_probabilities(SourceModel& source) {
    Draft& draft = source.draft;
    if (source.ending == Ending::logits) {
        draft.outputs = {draft.softmax(draft.outputs[0])};
        source.notes.emplace_back(
            "A [softmax] was added, to give probabilities. For the source's own output, use net "
            "run " +
            spell_option("layer", "-2", in_commands) + ".");
    } else if (source.ending == Ending::independent_logits) {
        draft.outputs = {draft.activation(draft.outputs[0], Activation::logistic)};
        source.notes.emplace_back(
            "An image may have several of the source's classes, so the logistic function was "
            "added, to give each a probability of its own.");
    } else if (source.ending == Ending::one_score) {
        fuse_layers(draft);
        end_before_sigmoid(draft);
        add_score_of_zero(draft);
        draft.outputs = {draft.softmax(draft.outputs[0])};
        source.notes.emplace_back(
            "The source's one score became two classes: 0 for no, and 1 for yes. Its logit is the "
            "second output of net run " +
            spell_option("layer", "-2", in_commands) + ".");
    }
}

}  // namespace dusknet

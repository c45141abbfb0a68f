#include "tasks/text/generation.h"

#include <bit>
#include <utility>

#include "base/fail.h"
#include "base/finite.h"
#include "base/json.h"
#include "base/lists.h"
#include "tasks/text/next_byte.h"

namespace dusknet {
namespace {

/// Gathers bytes into characters of UTF-8.
class CharacterJoiner {
public:
    /// Returns the text that the byte completes, which may be none.
    std::string add(char byte) {
        const bool continues = leading_ones(byte) == 1;
        std::string text = continues ? "" : flush();
        pending_ += byte;
        if (std::ssize(pending_) >= leading_ones(pending_[0])) {
            text += flush();
        }
        return text;
    }

    /// Returns what is left.
    std::string flush() {
        const std::string bytes = std::exchange(pending_, {});
        return is_control(bytes) ? "\uFFFD" : valid_utf8(bytes);
    }

private:
    /// In a character's first byte, that is its length, unless it is ASCII.
    static Index leading_ones(char byte) {
        return std::countl_one(static_cast<unsigned char>(byte));
    }

    /// These would steer a terminal, or end a C string.
    static bool is_control(const std::string& character) {
        const bool is_space = character == "\n" || character == "\r" || character == "\t";
        return (!character.empty() && character < " " && !is_space) || character == "\x7f" ||
               (character >= "\u0080" && character <= "\u009f");
    }

    std::string pending_;
};

}  // namespace

Index Sampling::draw(std::span<const float> probabilities, double uniform) const {
    std::vector<Index> ids = indices_below(std::ssize(probabilities));
    std::ranges::stable_sort(ids, std::greater{}, [&](Index id) { return probabilities[id]; });
    if (temperature == 0) {
        return ids.front();
    }
    if (top > 0 && top < std::ssize(ids)) {
        ids.resize(top);
    }
    std::vector<double> sums;  // of the weights up to each of the ids
    double sum = 0;
    for (const Index id : ids) {
        sum += std::pow(double{probabilities[id]} / probabilities[ids.front()], 1 / temperature);
        sums.push_back(sum);
    }
    return ids[std::ranges::lower_bound(sums, uniform * sum) - sums.begin()];
}

void generate_text(Model& model, const GenerationRequest& request, const TextReceiver& receive) {
    NextByte next(model);
    next.form().check(request.prompt, "the prompt");
    const std::string prompt = with_plain_line_ends(request.prompt);
    for (const char byte : prompt.empty() ? std::string{NextByte::filler} : prompt) {
        next.append(byte);
    }
    const Random random = random_for(request.seed, RandomUse::generation);
    CharacterJoiner joiner;
    for (Index done = 1; done <= request.length; ++done) {
        const std::span<const float> probabilities = next.probabilities();
        if (!all_finite(probabilities.data(), std::ssize(probabilities))) {
            fail("the outputs of {} are not finite at byte {} of the new text",
                 model.architecture().path, done);
        }
        const auto byte =
            static_cast<char>(request.sampling.draw(probabilities, random.uniform(done)));
        std::string text = joiner.add(byte);
        if (done == request.length) {
            text += joiner.flush();
        }
        if (!text.empty() && !receive(text, done)) {
            return;
        }
        next.append(byte);
    }
}

}  // namespace dusknet

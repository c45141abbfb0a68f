
#include "base/fail.h"
#include "base/text.h"
#include "data/formats/format.h"
#include "data/input_array.h"

namespace dusknet {
namespace {

class ArraySamples final : public Samples {
public:
    ArraySamples(Array x, const InputSpec& spec) : x_(std::move(x), spec) {
        source = x_.array().path();
        input_kind = spec.kind == InputKind::ids ? InputKind::ids : InputKind::dense;
    }

    Index size() const override {
        return x_.array().rows();
    }

    void read(Index sample, float* input) const override {
        x_.read(sample, input);
    }

    std::optional<SharedImage> pixels(Index sample) const override {
        const std::optional<ImageView> view = x_.pixels(sample);
        return view ? std::optional(SharedImage{*view}) : std::nullopt;
    }

private:
    InputArray x_;
};

}  // namespace

std::unique_ptr<Samples> make_array_samples(Array x, std::optional<Array> y, const DataSpec& spec) {
    if (y && y->rows() != x.rows()) {
        fail("{} has {}, but {} has {}", x.path(), count_of(x.rows(), "sample"), y->path(),
             count_of(y->rows(), "label"));
    }
    auto samples = std::make_unique<ArraySamples>(std::move(x), spec.input);
    if (y) {
        samples->targets = targets_from(std::move(*y), spec);
    }
    return samples;
}

}  // namespace dusknet

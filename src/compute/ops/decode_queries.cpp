#include "compute/ops/decode_queries.h"

#include "compute/launch/blocks.h"

namespace dusknet {
namespace {

struct DecodeQuery {
    QueryHead head;
    Shape image;
    const float* boxes;
    const float* logits;
    float* decoded;

    DUSKNET_PORTABLE void operator()(Index query, Range /*column*/) const {
        float* out = decoded + query * head.floats_in_query();
        for (int i = 0; i < 4; ++i) {
            *out++ =
                boxes[4 * query + i] * static_cast<float>(i % 2 == 0 ? image.width : image.height);
        }
        const QueryScores scores(head, logits + query * head.logits());
        float greatest = 0;
        for (Index i = 0; i < head.classes; ++i) {
            out[i] = scores.probability(i);
            greatest = out[i] > greatest ? out[i] : greatest;
        }
        for (Index i = 0; i < head.classes && head.has_softmax; ++i) {
            out[i] = out[i] < greatest ? 0 : out[i];
        }
    }
};

}  // namespace

void decode_queries(const QueryHead& head, const Shape& image, Index batch, Span boxes, Span scores,
                    Span decoded) {
    for_each_row_part(decoded.device(), batch * head.queries, 1, 8 * head.logits(),
                      DecodeQuery{head, image, boxes.read(), scores.read(), decoded.overwrite()});
}

}  // namespace dusknet

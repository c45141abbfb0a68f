// Small graphs whose results can be worked out by hand. tests/peers/onnx_nodes.py has ONNX's own
// tests of each operator.

#include <cmath>

#include "convert/import.h"
#include "network/predictor.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

/// A graph in the making, and then its import.
struct SmallGraph {
    onnx::Graph graph;
    onnx::Value x;

    explicit SmallGraph(const onnx::Integers& lengths) : x(graph.add_input("x", lengths)) {}

    onnx::Value operator()(std::string_view op, const onnx::Values& inputs,
                           const std::vector<onnx::Attribute>& attributes = {}) {
        return graph.node(op, inputs, attributes);
    }

    onnx::Value turned(const onnx::Value& value, const onnx::Integers& order) {
        return graph.node("Transpose", {value}, {{"perm", order}});
    }

    onnx::Value weights(const onnx::Integers& lengths) {
        return graph.floats(lengths, random_floats(count_elements(lengths), 1));
    }

    ImportedModel imported(const onnx::Value& y) {
        const Scratch scratch;
        graph.add_output("y", y, {});
        return import_model(scratch.write("a.onnx", graph.serialize("a")), {});
    }
};

/// The input is in the order of files, and the output in that of memory.
Floats last_output(ImportedModel& imported, const Floats& input) {
    Plan plan(imported.model, {});
    Predictor predictor(plan);
    interleave_channels(plan.architecture().input_shape(), input.data(), predictor.next_input());
    const float* output = predictor.predict(1);
    return {output, output + plan.architecture().output_shape().size()};
}

std::string layer_types(const ImportedModel& imported) {
    std::string types;
    for (const auto& layer : imported.model.architecture().layers) {
        types += (types.empty() ? "" : " ") + std::string(layer->type);
    }
    return types;
}

using onnx::Integers;
using onnx::Value;

TEST(OnnxGraphs, WhatIsNearlyAFusedLayerIsComputedAndNotApproximated) {
    const auto results = [](const std::function<Value(SmallGraph&)>& make) {
        SmallGraph g({2, 1, 2});
        g.graph.add_output("unchanged", g.x, {});
        ImportedModel imported = g.imported(make(g));
        return last_output(imported, {-1000, 0, 5, 6000});
    };
    // clang-format off
    EXPECT_TRUE(all_close(results([](SmallGraph& g) { return g("LeakyRelu", {g.x}, {{"alpha", 0.101F}}); }), Doubles{-101, 0, 5, 6000}, 1e-6));
    EXPECT_EQ(results([](SmallGraph& g) { return g("Clip", {g.x, g.graph.scalar(0), g.graph.scalar(5000)}); }), (Floats{0, 0, 5, 5000}));
    EXPECT_EQ(results([](SmallGraph& g) { return g("Clip", {g.x, g.graph.scalar(1e-9F)}); }), (Floats{1e-9F, 1e-9F, 5, 6000}));
    EXPECT_EQ(results([](SmallGraph& g) { return g("Equal", {g.x, g.graph.scalar(5)}); }), (Floats{0, 0, 1, 0}));
    EXPECT_EQ(results([](SmallGraph& g) { return g("Add", {g.x, g.graph.floats({2}, {1, 2})}); }), (Floats{-999, 2, 6, 6002}));
    EXPECT_EQ(results([](SmallGraph& g) { return g.graph.concatenate({g.x, g.x}, 2); }), (Floats{-1000, 0, -1000, 0, 5, 6000, 5, 6000}));
    EXPECT_EQ(results([](SmallGraph& g) { return g.graph.slice(g("Flatten", {g.x}), 1, {1, 4}); }), (Floats{0, 5, 6000}));
    EXPECT_TRUE(all_close(results([](SmallGraph& g) { return g("Softmax", {g.x}, {{"axis", Index{1}}}); }), Doubles{0, 0, 1, 1}, 1e-6));
    EXPECT_EQ(results([](SmallGraph& g) { return g("Pad", {g.x, g.graph.integers({0, 0, 0, 1, 0, 0, 0, 0})}, {{"mode", "reflect"}}); }), (Floats{0, -1000, 0, 6000, 5, 6000}));
    EXPECT_EQ(results([](SmallGraph& g) { return g("GlobalMaxPool", {g.turned(g.x, {0, 3, 2, 1})}); }), (Floats{5, 6000}));
    // clang-format on
}

TEST(OnnxGraphs, AttentionAndNormalizationBecomeTheirLayersWithNoTransposes) {
    SmallGraph g({4, 1, 3});
    const auto mean = [&](const Value& value) {
        return g("ReduceMean", {value}, {{"axes", Integers{-1}}});
    };
    const Value tokens = g.turned(g.graph.reshape(g.x, {4, 3}), {0, 2, 1});
    const Value centred = g("Sub", {tokens, mean(tokens)});
    const Value variance = mean(g("Pow", {centred, g.graph.scalar(2)}));
    const Value normal = g("Div", {centred, g("Sqrt", {g.graph.affine(variance, 1, 1e-3F)})});
    const Value all = g("MatMul", {g("Mul", {normal, g.weights({4})}), g.weights({4, 24})});
    const Value parts = g.turned(g.graph.reshape(all, {3, 3, 2, 4}), {2, 0, 3, 1, 4});
    const auto part = [&](Index number) {
        return g("Squeeze", {g.graph.slice(parts, 0, {number, number + 1}), g.graph.integers({0})});
    };
    const Value scores = g("MatMul", {part(0), g.turned(part(1), {0, 1, 3, 2})});
    const Value mixed = g("MatMul", {g("Softmax", {g.graph.affine(scores, 0.5F)}), part(2)});
    const ImportedModel imported =
        g.imported(g.graph.reshape(g.turned(mixed, {0, 2, 1, 3}), {3, 8}));
    EXPECT_EQ(layer_types(imported), "layernorm convolutional attention");
    EXPECT_TRUE(mentions(imported.cfg_text, {"epsilon=0.001", "heads=2"}));
}

TEST(OnnxGraphs, ADivisionByTheRootMeanSquareBecomesOneLayer) {
    SmallGraph g({2});
    const Value mean = g("ReduceMean", {g("Mul", {g.x, g.x})}, {{"axes", Integers{-1}}});
    const Value factor = g("Reciprocal", {g("Sqrt", {g.graph.affine(mean, 1, 0.5F)})});
    ImportedModel imported = g.imported(g("Mul", {g.x, factor}));
    EXPECT_EQ(layer_types(imported), "layernorm");
    EXPECT_TRUE(all_close(last_output(imported, {4, 1}), Doubles{4 / 3.0, 1 / 3.0}, 1e-6));
}

TEST(OnnxGraphs, AttentionWithShortKeysIsFusedAndGivesTheSame) {
    const auto imported = [](bool is_hidden) {
        SmallGraph g({3, 2, 2});
        const Value all = g.graph.reshape(g("Conv", {g.x, g.weights({16, 3, 1, 1})}), {2, 8, 4});
        const Value scores = g("MatMul", {g.turned(g.graph.slice(all, 2, {0, 2}), {0, 1, 3, 2}),
                                          g.graph.slice(all, 2, {2, 4})});
        const Value shares = g("Softmax", {is_hidden ? g("Identity", {scores}) : scores});
        const Value mixed =
            g("MatMul", {g.graph.slice(all, 2, {4, 8}), g.turned(shares, {0, 1, 3, 2})});
        return g.imported(g("Conv", {g.graph.reshape(mixed, {8, 2, 2}), g.weights({2, 8, 1, 1})}));
    };
    ImportedModel fused = imported(false);
    ImportedModel general = imported(true);
    EXPECT_TRUE(mentions(layer_types(fused), {"attention convolutional"}));
    EXPECT_TRUE(mentions(layer_types(general), {"matmul"}));
    const Floats input = random_floats(12, 2);
    EXPECT_TRUE(all_close(last_output(fused, input), last_output(general, input), 1e-5));
}

TEST(OnnxGraphs, SeveralOutputsKeepTheirNamesAndAxes) {
    SmallGraph g({2, 1, 3});
    const onnx::Values top = g.graph.node_with_outputs(2, "TopK", {g.x, g.graph.integers({2})}, {});
    g.graph.add_output("Best", top[0], {});
    ImportedModel imported = g.imported(g("Div", {top[1], g.graph.integers({2})}));
    EXPECT_TRUE(mentions(imported.cfg_text, {"shape=2,1,2\n\n[output]\nname=Best\n", "name=y\n"}));
    EXPECT_EQ(last_output(imported, {1, 2, 3, 6, 4, 5}), (Floats{1, 0, 0, 1}));
}

TEST(OnnxGraphs, AQuantizedGraphRoundsAndSaturates) {
    SmallGraph g({3});
    const Value weights = g.graph.dequantized({1, 3}, {1, 10, 100}, {0.5F});
    const Value x = g.graph.quantized(g.x, {0.25F, 4});
    ImportedModel imported = g.imported(g("Gemm", {x, weights}, {{"transB", Index{1}}}));
    EXPECT_TRUE(
        all_close(last_output(imported, {-7, 0.3F, 0.4F}), Doubles{-0.5 + 1.25 + 25}, 1e-6));
}

/// Two cells side by side, each of 2x2 pixels, whose convolutions give only their biases.
struct TwoCells : SmallGraph {
    TwoCells() : SmallGraph({1, 2, 4}) {}

    Value cells(const Floats& biases) {
        const Index count = std::ssize(biases);
        return graph.node(
            "Conv",
            {x, graph.floats({count, 1, 2, 2}, Floats(4 * count)), graph.floats({count}, biases)},
            {{"strides", Integers{2, 2}}});
    }

    /// The second cell's box and probabilities.
    Floats second_cell(const Value& y) {
        ImportedModel model = imported(y);
        EXPECT_TRUE(layer_types(model).ends_with("detect"));
        model.model.architecture().require_trainable();
        const Floats both = last_output(model, Floats(8));
        return {both.begin() + std::ssize(both) / 2, both.end()};
    }
};

TEST(OnnxGraphs, AHeadOfDistancesIsFoundDespiteRoundingAndATopK) {
    TwoCells g;
    const Value distances = g.graph.reshape(g.cells({1, 0.5F, 2, 0.5F}), {4, 2});
    const Value offsets = g("Mul", {distances, g.graph.floats({4, 1}, {-2, -2, 2, 2})});
    const Value corners = g("Add", {offsets, g.graph.floats({4, 2}, {1, 3, 1, 1, 1, 3, 1, 1})});
    const Value scores =
        g("Sigmoid", {g.graph.reshape(g.graph.quantized(g.cells({0}), {0.5F, 128}), {1, 2})});
    const Value table = g.graph.concatenate({corners, scores}, 1);
    const Value best = g.graph.node_with_outputs(
        2, "TopK", {g.graph.slice(table, 1, {4, 5}), g.graph.integers({1})}, {})[1];
    const Value picked =
        g("GatherElements", {table, g("Tile", {best, g.graph.integers({1, 5, 1})})},
          {{"axis", Index{2}}});
    EXPECT_TRUE(all_close(g.second_cell(picked), Doubles{4, 1, 6, 2, 0.5}, 1e-6));
}

TEST(OnnxGraphs, UndecodedHeadsAreDecodedAsTheirAuthorsDo) {
    TwoCells plus;  // whose even bins put each edge 3.5 strides from the cell's corner
    const Value all = plus.cells(Floats(33));
    const Value joined = plus.graph.concatenate(
        {plus("Sigmoid", {plus.graph.slice(all, 1, {0, 1})}), plus.graph.slice(all, 1, {1, 33})},
        1);
    EXPECT_TRUE(
        all_close(plus.second_cell(plus.turned(plus.graph.reshape(joined, {33, 2}), {0, 2, 1})),
                  Doubles{2, 0, 14, 14, 0.5}, 1e-6));

    TwoCells fastest;
    const onnx::Values parts{fastest("Sigmoid", {fastest.cells({0})}), fastest.cells({1, 0, 0, 0}),
                             fastest("Softmax", {fastest.cells({0, 0})}, {{"axis", Index{1}}})};
    EXPECT_TRUE(all_close(fastest.second_cell(fastest.graph.concatenate(parts, 1)),
                          Doubles{2 + 2 * std::tanh(1), 0, 2, 1, 0.5, 0.5}, 1e-5));
}

TEST(OnnxGraphs, QueriesThatAreScaledByASecondInputBecomeADetrHead) {
    SmallGraph g({6, 1, 2});
    const Value queries = g.turned(g.graph.reshape(g.x, {6, 2}), {0, 2, 1});
    const Value boxes = g("Sigmoid", {g.graph.slice(queries, 2, {0, 4})});
    const Value centres = g.graph.slice(boxes, 2, {0, 2});
    const Value halves = g.graph.affine(g.graph.slice(boxes, 2, {2, 4}), 0.5F);
    const Value corners =
        g.graph.concatenate({g("Sub", {centres, halves}), g("Add", {centres, halves})}, 2);
    g.graph.add_output("boxes", g("Mul", {corners, g.graph.add_input("sizes", {4})}), {});
    const Value scores = g("Flatten", {g("Sigmoid", {g.graph.slice(queries, 2, {4, 6})})});
    ImportedModel imported =
        g.imported(g.graph.node_with_outputs(2, "TopK", {scores, g.graph.integers({3})}, {})[0]);
    EXPECT_TRUE(mentions(imported.cfg_text, {"[detr]", "top=3"}));
    EXPECT_TRUE(all_close(last_output(imported, Floats(12)),
                          Doubles{1, 0.5, 1, 0.5, 0.5, 0.5, 1, 0.5, 1, 0.5, 0.5, 0.5}, 1e-6));
}

TEST(OnnxGraphs, AFewBytesCannotAskForAllMemory) {
    for (const char* op : {"Expand", "Tile", "Pad", "Resize"}) {
        SmallGraph g({2, 2, 2});
        const Index vast = Index{1} << 24;
        const Value sizes = g.graph.integers(op == std::string("Pad") ? Integers(8, vast)
                                                                      : Integers{1, 2, vast, vast});
        const Value one = g("GlobalMaxPool", {g.x});
        const Value y =
            op == std::string("Resize") ? g(op, {one, "", "", sizes}) : g(op, {one, sizes});
        EXPECT_TRUE(mentions(error_of([&] { g.imported(y); }), {op}));
    }
}

}  // namespace
}  // namespace dusknet

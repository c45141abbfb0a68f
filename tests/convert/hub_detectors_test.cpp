// The fixtures were written by Transformers, with its outputs, by tests/peers/hub_sources.py.

#include "base/files.h"
#include "base/json.h"
#include "convert/import.h"
#include "support/import_fixtures.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

TEST(HubDetectors, AgreeWithTransformersAtAnotherSizeThanTheirCfgs) {
    for (const std::string family : {"detr", "rt_detr", "d_fine"}) {
        const ImportedModel imported =
            import_model(import_fixtures + family, {.size = ImageSize{64, 64}});
        EXPECT_EQ(imported.model.names.of(2), "wasp");
        EXPECT_TRUE(imported.model.architecture().warnings.empty()) << family;
        imported.model.architecture().require_trainable();

        Cfg cfg = parse_cfg(split_lines(imported.cfg_text, family, "cfg"), family);
        cfg.net.set("width", "48", "");
        cfg.net.set("height", "32", "");
        Model model(std::move(cfg), DevicePlacement::all_on_cpu());
        set_parameters(model, parameter_values(imported.model));
        // Boxes are in pixels, so this tolerance is 1e-4 of a probability.
        EXPECT_TRUE(all_close(output_for_probe(model), recorded_output(family), 2e-6)) << family;
    }
}

/// Imports a miniature detector, with one of its files replaced.
ImportedModel import_changed(const std::string& family, const std::string& file,
                             const std::string& text) {
    const Scratch scratch;
    scratch.copy_in(import_fixtures + family);
    scratch.write(file, text);
    return import_model(scratch.folder(), {});
}

TEST(HubDetectors, ArePreparedAsByTheirProcessors) {
    const auto cfg_for = [](const std::string& family, const std::string& processor) {
        return import_changed(family, "preprocessor_config.json", processor).cfg_text;
    };
    EXPECT_TRUE(
        mentions(cfg_for("detr", R"({"size": {"shortest_edge": 800, "longest_edge": 1333}})"),
                 {"width=1066\nheight=800", "resize=proportional\nantialias=1\nmean=0.485,"}));
    EXPECT_TRUE(
        mentions(cfg_for("detr", R"({"size": 96, "max_size": 100})"), {"width=100\nheight=75"}));
    EXPECT_TRUE(mentions(cfg_for("d_fine", R"({"image_mean": 0.4})"),
                         {"width=640\nheight=640", "resize=stretch\nantialias=1\n\n"}));
}

TEST(HubDetectors, ThatWouldComputeSomethingElseAreRefused) {
    for (const auto& [family, key, value, cause] :
         {std::array<std::string, 4>{"detr", "dilation", "true", "dilation to true"},
          {"detr", "position_embedding_type", R"("learned")", "type to learned"},
          {"rt_detr", "normalize_before", "true", "normalize_before"},
          {"rt_detr", "encode_proj_layers", "[0]", "encode_proj_layers to [0]"},
          {"rt_detr", "num_queries", "31", "has only 30"},
          {"d_fine", "decoder_method", R"("discrete")", "discrete"},
          {"d_fine", "eval_idx", "0", "eval_idx"},
          {"d_fine", "decoder_n_points", "[]", "decoder_n_points"},
          {"d_fine", "decoder_n_points", "[2, 2]", "points"}}) {
        Json config = Json::parse(read_file(import_fixtures + family + "/config.json"));
        config.set(key, Json::parse(value));
        const auto import = [&, family = family] {
            import_changed(family, "config.json", config.text());
        };
        EXPECT_TRUE(mentions(error_of(import), {cause}));
    }
}

}  // namespace
}  // namespace dusknet

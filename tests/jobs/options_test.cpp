#include "jobs/options.h"
#include "base/usage_error.h"

#include "base/spelling.h"
#include "convert/draft/draft.h"
#include "jobs/generating.h"
#include "jobs/importing.h"
#include "jobs/quantizing.h"
#include "jobs/training_job.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

/// The error of some work, as a caller with this spelling reads it.
std::string error_spelled(const Spelling& how, const std::function<void()>& work) {
    use_spelling(how);
    std::string error = "no error";
    try {
        work();
    } catch (const std::exception& thrown) {
        error = thrown.what();
    }
    use_spelling(in_commands);
    return error;
}

TEST(Options, EachCallerReadsItsOwnSpelling) {
    const auto drop_too_much = [] {
        QuantizeRequest request;
        find_option(request.options(), "max_drop")->set("101");
    };
    EXPECT_EQ(error_spelled(in_commands, drop_too_much),
              "--max-drop 101: expected a number from 0 to 100");
    EXPECT_EQ(error_spelled(in_python, drop_too_much),
              "max_drop=101: expected a number from 0 to 100");
    const auto override_badly = [] {
        Cfg cfg = cfg_of("[net] inputs=1 [softmax]");
        cfg.set("inputs=x");
        const Model model(cfg);
    };
    EXPECT_TRUE(error_spelled(in_commands, override_badly).starts_with("--set inputs=x: expected"));
    EXPECT_TRUE(error_spelled(in_c, override_badly).starts_with("inputs=x: expected"));
}

TEST(Options, OnlyTheCommandsSpellAFlag) {
    // In a string, or on a line of a cfg's comment within one.
    const std::string search = R"(grep -rnE '("|^#.* |"[^"]*[ (]|\\n)--[a-z]' )";
    EXPECT_EQ(run_shell(search + "src/cli").status, 0);
    EXPECT_EQ(run_shell(search + "src --exclude-dir=cli --exclude=spelling.h").out, "");
}

TEST(Options, AUsersOwnTextIsNeverRespelled) {
    const Scratch scratch;
    const std::string path = scratch.write("my --force --size 3", "notes");
    const auto replace = [&] {
        OutputGuard().check(path, FileKind::model);
    };
    for (const auto& [how, advice] : {std::pair{&in_commands, "add --force"},
                                      {&in_c, "add force=1"},
                                      {&in_python, "add force=True"}}) {
        EXPECT_TRUE(mentions(error_spelled(*how, replace), {path, advice}));
    }
}

TEST(Options, AValueMustSuitItsFieldAndBounds) {
    bool flag = false;
    std::optional<Index> count;
    double share = 0;
    const OptionList options{
        {"flag", &flag}, {"count N", &count, "", {-1, 3}}, {"share S", &share, "", {0, 1}}};
    for (const Option& option : options) {
        for (const char* wrong : {"", "x", "-2", "4", "nan", "1 1"}) {
            EXPECT_THROW(option.set(wrong), UsageError) << option.form << wrong;
        }
        EXPECT_FALSE(option.is_set());
        option.set(" 1");
        EXPECT_TRUE(option.is_set());
    }
    EXPECT_THROW(options[1].set("0.5"), UsageError);
    options[1].set("-1");
    options[2].set("0.5");
    EXPECT_EQ(std::tuple(flag, count, share), std::tuple(true, -1, 0.5));
    options[0].set("False");
    EXPECT_FALSE(flag);
}

TEST(Options, ACommandsHelpHasItsJobsList) {
    TrainingRequest training;
    ValidationRequest validation;
    QuantizeRequest quantizing;
    ImportRequest importing;
    GenerationRequest generating;
    for (const auto& [command, options] : {std::pair{"train", training.options()},
                                           {"valid", validation.options()},
                                           {"quantize", quantizing.options()},
                                           {"import", importing.options()},
                                           {"generate", options_of(generating)}}) {
        const std::string help = run_net({command, "--help"}).out;
        for (const Option& option : options) {
            EXPECT_TRUE(mentions(help, {spell_option(option.form), std::string(option.help)}));
        }
    }
    EXPECT_TRUE(mentions(run_net({"run", "-h"}).out,
                         {"run MODEL IN OUT [OPTIONS]\n   or:", "run CFG WEIGHTS IN OUT"}));
}

TEST(Options, ACommandTakesThemInAnyPlaceAndForm) {
    const auto info = [](const std::string& words) {
        return run_shell(net_program() + " info " + words);
    };
    const std::string expected = info("cfg/mnist.cfg --json --set width=32").out;
    EXPECT_TRUE(expected.starts_with('{'));
    EXPECT_NE(info("cfg/mnist.cfg --json").out, expected);
    EXPECT_EQ(info("--set=width=32 --json cfg/mnist.cfg").out, expected);
    EXPECT_EQ(info("--json --set width=64 --set width=32 -- cfg/mnist.cfg").out, expected);
    EXPECT_TRUE(fails_with(info("-- --json"), 1, {"cannot read --json"}));
    EXPECT_TRUE(fails_with(info("cfg/mnist.cfg --set"), 2, {"--set needs a value"}));
    EXPECT_TRUE(fails_with(info("cfg/mnist.cfg -x"), 2, {"unknown option -x"}));
    EXPECT_TRUE(fails_with(info(""), 2, {"expected MODEL, or CFG [WEIGHTS]"}));
}

TEST(Options, AFaultOfSizeKeepsItsTypeOnTheWayOut) {
    try {
        try {
            throw WrongSize("too small");
        } catch (Error& error) {
            rethrow_at("a node", error);
        }
    } catch (const WrongSize& error) {
        EXPECT_STREQ(error.what(), "a node: too small");
    }
}

}  // namespace
}  // namespace dusknet

#pragma once

#include "base/usage_error.h"
#include "jobs/options.h"

namespace dusknet::cli {

/// The user asked for help, and has been given it.
struct HelpShown {};

/// One command's arguments. Declare each with the variable that receives it, then call parse().
/// Names and help are remembered by reference: pass string literals.
class Arguments {
public:
    /// `program` is how the user invoked us, and `words` follow the command's name.
    Arguments(std::string program, std::string command, std::vector<std::string> words)
        : program_(std::move(program)), command_(std::move(command)), words_(std::move(words)) {}

    const std::string& program() const {
        return program_;
    }

    /// The whole command line, for a shell, with `command` in place of the command's name.
    std::string line_with(std::string_view command) const;

    /// Each example is a command line without the program's name.
    void describe(std::string_view description, std::vector<std::string_view> examples);

    // The operands, in their order. Optional ones come last, and so does a list.
    void required(std::string_view name, std::string& value, std::string_view help);
    void required(std::string_view name, std::vector<std::string>& values, std::string_view help);
    void optional(std::string_view name, std::string& value, std::string_view help);

    void add(const OptionList& options);

    /// Throws UsageError or HelpShown, as do its two halves.
    void parse() {
        set_operands(set_options(), false);
    }

    /// Returns the words that are neither options nor their values.
    std::vector<std::string> set_options();

    /// If the first word is a MODEL, it stands for both CFG and WEIGHTS.
    void set_operands(std::vector<std::string> words, bool starts_with_model);

private:
    const Option& option_named(const std::string& flag) const;
    size_t operands_in_model() const;
    std::vector<std::string> forms() const;
    void print_help() const;

    std::string program_;
    std::string command_;
    std::vector<std::string> words_;
    std::string_view description_;
    std::vector<std::string_view> examples_;
    OptionList operands_;
    size_t required_operands_ = 0;
    OptionList options_;
};

inline Option json_option(bool& json) {
    return {"json", &json, "Print JSON"};
}

}  // namespace dusknet::cli

#include "cli/arguments.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"

namespace dusknet::cli {
namespace {

bool is_list(const Option& operand) {
    return std::holds_alternative<std::vector<std::string>*>(operand.field);
}

void print_help_line(std::string_view name, std::string_view help) {
    fmt::print("  {:<21} {}\n", name, help);
}

}  // namespace

std::string Arguments::line_with(std::string_view command) const {
    std::string line = fmt::format("{} {}", program_, command);
    for (const std::string& word : words_) {
        line += ' ' + shell_word(word);
    }
    return line;
}

void Arguments::describe(std::string_view description, std::vector<std::string_view> examples) {
    description_ = description;
    examples_ = std::move(examples);
}

void Arguments::required(std::string_view name, std::string& value, std::string_view help) {
    optional(name, value, help);
    ++required_operands_;
}

void Arguments::required(std::string_view name, std::vector<std::string>& values,
                         std::string_view help) {
    operands_.push_back({name, &values, help});
    ++required_operands_;
}

void Arguments::optional(std::string_view name, std::string& value, std::string_view help) {
    operands_.push_back({name, &value, help});
}

void Arguments::add(const OptionList& options) {
    options_ = options_ + options;
}

const Option& Arguments::option_named(const std::string& flag) const {
    std::vector<std::string> flags;
    for (const Option& option : options_) {
        flags.push_back(spell_option(option.name()));
        if (flag == flags.back() || flag == fmt::format("--{}", option.name())) {
            return option;
        }
    }
    if (const auto nearest = nearest_name(flag, {flags.begin(), flags.end()})) {
        throw UsageError(fmt::format("unknown option {}; did you mean {}?", flag, *nearest));
    }
    const bool has_cfg = find_option(options_, "set") != nullptr;
    throw UsageError(fmt::format("unknown option {}{}", flag,
                                 has_cfg ? "; a key of [net] is given as in --set epochs=3" : ""));
}

std::vector<std::string> Arguments::set_options() {
    std::vector<std::string> operands;
    for (auto word = words_.begin(); word != words_.end(); ++word) {
        if (*word == "-h" || *word == "--help") {
            print_help();
            throw HelpShown{};
        }
        if (*word == "--") {
            operands.insert(operands.end(), word + 1, words_.end());
            break;
        }
        if (!word->starts_with('-') || *word == "-" || std::isdigit((*word)[1] & 0xff) != 0) {
            operands.push_back(*word);
            continue;
        }
        const size_t equals = word->find('=');
        const Option& option = option_named(word->substr(0, equals));
        if (equals != std::string::npos) {
            option.set(word->substr(equals + 1));
        } else if (option.is_flag()) {
            option.set("1");
        } else if (word + 1 == words_.end()) {
            throw UsageError(*word + " needs a value");
        } else {
            option.set(*++word);
        }
    }
    return operands;
}

void Arguments::set_operands(std::vector<std::string> words, bool starts_with_model) {
    if (starts_with_model && operands_in_model() == 2) {
        words.insert(words.begin(), std::string(words[0]));
    }
    if (words.size() < required_operands_) {
        const std::vector<std::string> all = forms();
        throw UsageError(fmt::format("too few arguments; expected {}{}", all[0],
                                     all.size() > 1 ? ", or " + all[1] : ""));
    }
    for (size_t i = 0; i < words.size(); ++i) {
        if (i >= operands_.size() && (operands_.empty() || !is_list(operands_.back()))) {
            throw UsageError(fmt::format("unexpected argument \"{}\"", words[i]));
        }
        operands_[std::min(i, operands_.size() - 1)].set(words[i]);
    }
}

/// How many of the first operands one MODEL can stand for.
size_t Arguments::operands_in_model() const {
    if (find_option(operands_, "CFG") == nullptr) {
        return 0;
    }
    return find_option(operands_, "WEIGHTS") == nullptr ? 1 : 2;
}

/// The ways to give the operands, such as "MODEL IMAGE..." and "CFG WEIGHTS IMAGE...".
std::vector<std::string> Arguments::forms() const {
    const auto from = [&](size_t first) {
        std::string text;
        for (size_t i = first; i < operands_.size(); ++i) {
            const std::string name =
                fmt::format("{}{}", operands_[i].name(), is_list(operands_[i]) ? "..." : "");
            text += i < required_operands_ ? " " + name : " [" + name + "]";
        }
        return text;
    };
    const std::string in_full(trim(from(0)));
    return operands_in_model() > 0 ? std::vector{"MODEL" + from(operands_in_model()), in_full}
                                   : std::vector{in_full};
}

void Arguments::print_help() const {
    fmt::print("{}\n\n", description_);
    for (const char* lead = "Usage:"; const std::string& form : forms()) {
        fmt::print("{:>6} {} {} {} [OPTIONS]\n", lead, program_, command_, form);
        lead = "or:";
    }
    fmt::print("\nArguments:\n");
    if (operands_in_model() > 0) {
        print_help_line("MODEL", "A .safetensors or .onnx file, or a name or folder from the hub");
    }
    for (const Option& operand : operands_) {
        print_help_line(operand.name(), operand.help);
    }
    fmt::print("\nOptions:\n");
    print_help_line("-h, --help", "Show this help");
    for (const Option& option : options_) {
        print_help_line(spell_option(option.form), option.help);
    }
    fmt::print("\nExample{}:\n", examples_.size() == 1 ? "" : "s");
    for (const std::string_view example : examples_) {
        fmt::print("  {} {}\n", program_, example);
    }
}

}  // namespace dusknet::cli

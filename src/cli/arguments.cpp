#include "cli/arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/text.h"

namespace dusknet::cli {
namespace {

using Receiver = std::function<void(const std::string&)>;

std::string option_name(const std::string& name) {
    return name.substr(0, name.find(' '));
}

CLI::Option* add_option(CLI::App& app, const std::string& name, const Receiver& receive,
                        const std::string& help) {
    return app.add_option_function<std::string>(option_name(name), receive, help)
        ->type_name(name.substr(name.find(' ') + 1))
        ->take_last();
}

template <class Target>
Receiver number_receiver(const std::string& name, Target& target, double most) {
    return [&target, name, most](const std::string& text) {
        const double value = parse_finite(text).value_or(-1);
        if (value < 0 || value > most) {
            throw UsageError(fmt::format("{} {}: expected a number from 0 to {}", option_name(name),
                                         text, most));
        }
        target = value;
    };
}

/// Says what is wrong with words that no argument took.
std::string describe_surplus(const CLI::App& app) {
    const std::string word = app.remaining().front();
    if (!word.starts_with('-')) {
        return fmt::format("unexpected argument \"{}\"", word);
    }
    std::vector<std::string> names;
    for (const CLI::Option* option : app.get_options()) {
        if (option->nonpositional()) {
            names.push_back(option->get_name());
        }
    }
    const auto nearest = nearest_name(word.substr(0, word.find('=')), {names.begin(), names.end()});
    if (nearest) {
        return fmt::format("unknown option {}; did you mean {}?", word, *nearest);
    }
    const bool has_cfg = app.get_option_no_throw("--set") != nullptr;
    return fmt::format("unknown option {}{}", word,
                       has_cfg ? "; a key of [net] is given as in --set epochs=3" : "");
}

}  // namespace

Arguments::Arguments(std::string program, const std::string& command,
                     std::vector<std::string> words)
    : program_(std::move(program)),
      words_(std::move(words)),
      app_(std::make_unique<CLI::App>("", program_ + " " + command)) {
    app_->get_formatter()->column_width(24);
    app_->set_help_flag("-h,--help", "Show this help");
}

Arguments::~Arguments() = default;

void Arguments::describe(const std::string& description, const std::vector<std::string>& examples) {
    app_->description(description + "\n");
    std::string footer = examples.size() == 1 ? "Example:" : "Examples:";
    for (const std::string& example : examples) {
        footer += fmt::format("\n  {} {}", program_, example);
    }
    app_->footer(footer);
}

void Arguments::required(const std::string& name, std::string& value, const std::string& help) {
    app_->add_option(name, value, help)->type_name("")->required();
}

void Arguments::required(const std::string& name, std::vector<std::string>& values,
                         const std::string& help) {
    app_->add_option(name, values, help)->type_name("")->required();
}

void Arguments::optional(const std::string& name, std::string& value, const std::string& help) {
    app_->add_option(name, value, help)->type_name("");
}

void Arguments::flag(const std::string& name, bool& value, const std::string& help) {
    app_->add_flag(name, value, help);
}

void Arguments::option(const std::string& name, std::string& value, const std::string& help) {
    const Receiver receive = [&value](const std::string& text) {
        value = text;
    };
    add_option(*app_, name, receive, help);
}

void Arguments::option(const std::string& name, std::vector<std::string>& values,
                       const std::string& help) {
    const Receiver receive = [&values](const std::string& text) {
        values.push_back(text);
    };
    add_option(*app_, name, receive, help)->trigger_on_parse();
}

void Arguments::option(const std::string& name, std::optional<Index>& value, Range accepted,
                       const std::string& help) {
    const Receiver receive = [&value, name, accepted](const std::string& text) {
        value = parse_integer(text);
        if (!value || *value < accepted.begin || *value >= accepted.end) {
            throw UsageError(fmt::format("{} {}: expected a whole number from {} to {}",
                                         option_name(name), text, accepted.begin,
                                         accepted.end - 1));
        }
    };
    add_option(*app_, name, receive, help);
}

void Arguments::option(const std::string& name, double& value, double most,
                       const std::string& help) {
    add_option(*app_, name, number_receiver(name, value, most), help);
}

void Arguments::option(const std::string& name, std::optional<double>& value, double most,
                       const std::string& help) {
    add_option(*app_, name, number_receiver(name, value, most), help);
}

size_t Arguments::place_of_first_operand() const {
    size_t place = 0;
    while (place < words_.size() && words_[place].starts_with('-')) {
        const CLI::Option* option = app_->get_option_no_throw(words_[place]);
        place += option != nullptr && option->get_items_expected_max() > 0 ? 2 : 1;
    }
    return place;
}

std::string Arguments::first_operand() const {
    return place_of_first_operand() < words_.size() ? words_[place_of_first_operand()] : "";
}

void Arguments::repeat_first_operand_as(const std::string& name) {
    if (app_->get_option_no_throw(name) != nullptr) {
        words_.insert(words_.begin() + place_of_first_operand(), first_operand());
    }
}

void Arguments::parse() {
    std::vector<std::string> reversed(words_.rbegin(), words_.rend());  // as CLI11 takes them
    try {
        app_->parse(reversed);
    } catch (const CLI::CallForHelp&) {
        fmt::print("{}", app_->help());
        throw HelpShown{};
    } catch (const CLI::ExtrasError&) {
        throw UsageError(describe_surplus(*app_));
    } catch (const CLI::ParseError& error) {
        throw UsageError(error.what());
    }
}

}  // namespace dusknet::cli

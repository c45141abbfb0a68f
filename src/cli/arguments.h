#pragma once

// A thin face on CLI11, which is so slow to compile that only arguments.cpp includes it.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/index.h"
#include "base/usage_error.h"

namespace CLI {
class App;
}

namespace dusknet::cli {

/// The user asked for help, and has been given it.
struct HelpShown {};

/// One command's arguments. Declare each with the variable that receives it, then call parse().
class Arguments {
public:
    /// `program` is how the user invoked us, and `words` follow the command's name.
    Arguments(std::string program, const std::string& command, std::vector<std::string> words);
    ~Arguments();

    const std::string& program() const {
        return program_;
    }

    /// Each example is a command line without the program's name.
    void describe(const std::string& description, const std::vector<std::string>& examples);

    void required(const std::string& name, std::string& value, const std::string& help);
    void required(const std::string& name, std::vector<std::string>& values,
                  const std::string& help);
    void optional(const std::string& name, std::string& value, const std::string& help);

    // A name such as "--top K" gives the option and what to call its value.
    void flag(const std::string& name, bool& value, const std::string& help);
    void option(const std::string& name, std::string& value, const std::string& help);
    void option(const std::string& name, std::vector<std::string>& values, const std::string& help);
    void option(const std::string& name, std::optional<Index>& value, Range accepted,
                const std::string& help);
    void option(const std::string& name, double& value, double most, const std::string& help);
    void option(const std::string& name, std::optional<double>& value, double most,
                const std::string& help);

    /// Before parse(): the first word that is neither an option nor an option's value, if any.
    std::string first_operand() const;

    /// Lets that word stand for the next positional argument too, if that has this name.
    void repeat_first_operand_as(const std::string& name);

    /// Throws UsageError or HelpShown.
    void parse();

private:
    size_t place_of_first_operand() const;

    std::string program_;
    std::vector<std::string> words_;
    std::unique_ptr<CLI::App> app_;
};

}  // namespace dusknet::cli

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cfg/section.h"

namespace dusknet {

/// A call's "KEY=VALUE" strings. Reading a key checks its value and takes it out. If a key comes
/// twice, the later counts. Keys are remembered by reference: pass string literals.
class Options {
public:
    /// The list ends with a null, or is null.
    explicit Options(const char* const* list);
    explicit Options(std::vector<std::string> list) : rest_(std::move(list)) {}

    std::optional<std::string> text(std::string_view key);
    std::optional<Index> integer(std::string_view key, Bounds<Index> bounds);
    std::optional<double> number(std::string_view key, double most);
    bool flag(std::string_view key);

    /// Those that have not been read.
    const std::vector<std::string>& rest() const {
        return rest_;
    }

    /// Throws if there are any.
    void reject_rest() const;

    /// In lower case.
    static std::string key_of(std::string_view option);

private:
    std::vector<std::string> rest_;
    std::vector<std::string_view> known_;
};

}  // namespace dusknet

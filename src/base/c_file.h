#pragma once

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/fail.h"

namespace dusknet {

using CFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] inline void fail_with_errno(std::string_view action, const std::string& path) {
    fail("cannot {} {}: {}", action, path, std::generic_category().message(errno));
}

}  // namespace dusknet

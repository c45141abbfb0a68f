#pragma once

namespace dusknet {

/// How many of an operand's values are expected to be exactly zero. A ReLU leaves many. It is a
/// hint for choosing a kernel, which may then skip them.
enum class Zeros { few, many };

}  // namespace dusknet

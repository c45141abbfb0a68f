#pragma once

#include "cli/arguments.h"

namespace dusknet::cli {

// Each parses its arguments, runs, and returns the exit status.
int train_command(Arguments& arguments);
int test_command(Arguments& arguments);
int track_command(Arguments& arguments);
int serve_command(Arguments& arguments);
int embed_command(Arguments& arguments);
int generate_command(Arguments& arguments);
int valid_command(Arguments& arguments);
int info_command(Arguments& arguments);
int run_command(Arguments& arguments);
int bench_command(Arguments& arguments);
int check_command(Arguments& arguments);
int import_command(Arguments& arguments);
int quantize_command(Arguments& arguments);
int export_command(Arguments& arguments);
int preview_command(Arguments& arguments);
int anchors_command(Arguments& arguments);
int init_command(Arguments& arguments);

/// Runs `words` if they are one of Darknet's command lines, and returns the exit status.
std::optional<int> try_darknet_command(const std::string& program,
                                       const std::vector<std::string>& words);

}  // namespace dusknet::cli

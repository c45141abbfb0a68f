// The C API's calls that make, describe, run and free a handle.

#include "include/dusknet.h"
#include "base/spelling.h"

#include <atomic>
#include <mutex>

#include "api/boundary.h"
#include "base/fail.h"
#include "base/files.h"
#include "base/fork.h"
#include "compute/cpu/instruction_set.h"
#include "compute/cpu/threads.h"
#include "jobs/model_source.h"
#include "tasks/detect/detect.h"

using namespace dusknet;

namespace {

std::atomic<Index> live_handles = 0;

/// Keeps the number of threads from changing while a network loads.
struct Loading {
    std::mutex mutex;
};

dusknet_network* make_network(const HandleSource& source) {
    const std::lock_guard turn(state_of_process<Loading>().mutex);
    static std::once_flag first_handle;
    std::call_once(first_handle, cpu::limit_instruction_set_by_environment);
    const cpu::ThreadLimit limit(source.options.threads);
    auto network = std::make_unique<dusknet_network>();
    network->hold(std::make_unique<Handle>(source));
    ++live_handles;
    return network.release();
}

void clear_result(dusknet_network** network) {
    require(network != nullptr, "the place for the network is null");
    *network = nullptr;
}

dusknet_shape to_c(const Shape& shape) {
    return {static_cast<int>(shape.channels), static_cast<int>(shape.height),
            static_cast<int>(shape.width)};
}

}  // namespace

const char* dusknet_version() {
    return DUSKNET_VERSION;
}

const char* dusknet_error() {
    return last_failure();
}

/// Only the Python package calls this, so dusknet.h leaves it out.
extern "C" DUSKNET_PUBLIC void dusknet_spell_as_python() {
    use_spelling(in_python);
}

dusknet_status dusknet_set_threads(int threads) {
    return guard([&] {
        require(threads >= 1 && threads <= cpu::most_threads, "threads must be from 1 to 1024");
        const std::lock_guard no_loading(state_of_process<Loading>().mutex);
        if (live_handles > 0) {
            fail(
                "the threads cannot change while a network is loaded, since it is planned for "
                "them");
        }
        cpu::set_thread_count(threads);
    });
}

dusknet_status dusknet_open(const char* model, const char* const* options,
                            dusknet_network** network) {
    return guard([&] {
        clear_result(network);
        require(model != nullptr, "the model's name is null");
        const LoadOptions chosen(copy_options(options));
        std::vector<std::string> warnings;
        const FileOrBytes file =
            find_model(model, chosen.overrides, {},
                       [&](const std::string& message) { warnings.push_back(message); });
        *network = make_network({file.model_file()->cfg(), chosen, {.weights = file}});
        for (const std::string& message : warnings) {
            (*network)->handle->warn(message);
        }
    });
}

dusknet_status dusknet_open_memory(const void* model, size_t byte_count, const char* const* options,
                                   dusknet_network** network) {
    return guard([&] {
        clear_result(network);
        require(model != nullptr, "the model's bytes are null");
        const FileOrBytes file("the given file",
                               SharedBytes{{static_cast<const char*>(model), byte_count}});
        *network = make_network({file.require_model_file().cfg(),
                                 LoadOptions(copy_options(options)),
                                 {.weights = file}});
    });
}

dusknet_status dusknet_load(const char* cfg_path, const char* weights_path,
                            const char* const* options, dusknet_network** network) {
    bool is_model = false;
    const dusknet_status status = guard([&] {
        clear_result(network);
        require(cfg_path != nullptr, "the cfg's path is null");
        is_model = weights_path == nullptr && names_a_model(cfg_path);
        if (!is_model) {
            *network = make_network(
                {read_cfg(cfg_path),
                 LoadOptions(copy_options(options)),
                 {.weights = weights_path != nullptr ? std::optional<FileOrBytes>(weights_path)
                                                     : std::nullopt}});
        }
    });
    return is_model ? dusknet_open(cfg_path, options, network) : status;
}

dusknet_status dusknet_load_memory(const char* cfg, const void* weights, size_t weights_bytes,
                                   const char* names, const char* const* options,
                                   dusknet_network** network) {
    return guard([&] {
        clear_result(network);
        require(cfg != nullptr, "the cfg is null");
        require(weights != nullptr || weights_bytes == 0, "the weights are null, but have a size");
        HandleSource source{parse_cfg(split_lines(cfg, "the cfg", "cfg"), "the cfg"),
                            LoadOptions(copy_options(options))};
        OpenOptions& files = source.files;
        // There is no folder to look in.
        files.needs_names =
            names != nullptr || source.options.applied_to(source.cfg).net.has("names");
        if (weights != nullptr) {
            files.weights.emplace("the weights buffer",
                                  SharedBytes{{static_cast<const char*>(weights), weights_bytes}});
        }
        if (names != nullptr) {
            files.names.emplace("the list of names", SharedBytes{names});
        }
        *network = make_network(source);
    });
}

dusknet_status dusknet_copy(dusknet_network* network, dusknet_network** copy) {
    return use(network, [&] {
        clear_result(copy);
        *copy = make_network(network->handle->source());
    });
}

dusknet_status dusknet_serialize(dusknet_network* network, void** bytes, size_t* byte_count) {
    return use(network, [&] {
        require(bytes != nullptr && byte_count != nullptr, "the place for the bytes is null");
        const std::string serialized = network->handle->source().serialize();
        *bytes = new char[serialized.size()];
        *byte_count = serialized.copy(static_cast<char*>(*bytes), serialized.size());
    });
}

dusknet_status dusknet_deserialize(const void* bytes, size_t byte_count,
                                   dusknet_network** network) {
    return guard([&] {
        clear_result(network);
        require(bytes != nullptr, "the bytes are null");
        *network =
            make_network(HandleSource::deserialize({static_cast<const char*>(bytes), byte_count}));
    });
}

void dusknet_free_bytes(void* bytes) {
    delete[] static_cast<char*>(bytes);
}

void dusknet_free(dusknet_network* network) {
    if (network != nullptr) {
        delete network;
        --live_handles;
    }
}

dusknet_shape dusknet_input_shape(const dusknet_network* network) {
    return to_c(network != nullptr ? network->handle->architecture().input_shape() : Shape{});
}

dusknet_shape dusknet_output_shape(const dusknet_network* network) {
    return to_c(network != nullptr ? network->handle->architecture().output_shape() : Shape{});
}

int dusknet_batch_size(const dusknet_network* network) {
    return network != nullptr ? static_cast<int>(network->handle->architecture().options.batch) : 0;
}

int dusknet_is_detector(const dusknet_network* network) {
    return network != nullptr && is_detector(network->handle->architecture()) ? 1 : 0;
}

int dusknet_class_count(const dusknet_network* network) {
    return network != nullptr ? static_cast<int>(network->names.size()) : 0;
}

const char* dusknet_class_name(const dusknet_network* network, int class_index) {
    const bool exists = class_index >= 0 && class_index < dusknet_class_count(network);
    return exists ? network->names[class_index].c_str() : nullptr;
}

const char* dusknet_warnings(const dusknet_network* network) {
    return network != nullptr ? network->handle->warnings().c_str() : nullptr;
}

dusknet_status dusknet_run(dusknet_network* network, const float* inputs, size_t samples,
                           float* outputs) {
    return use(network, [&] {
        require(inputs != nullptr && outputs != nullptr, "the inputs or outputs are null");
        network->handle->run(inputs, checked_count(samples), outputs);
    });
}

dusknet_status dusknet_save(dusknet_network* network, const char* weights_path) {
    return use(network, [&] {
        require(weights_path != nullptr, "the path is null");
        network->handle->save(weights_path);
    });
}

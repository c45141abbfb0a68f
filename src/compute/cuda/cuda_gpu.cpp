// The Gpu interface on the CUDA runtime and cuBLAS. With entries.cuh, this is all the code that
// only a real GPU can run.

#include "compute/cuda/cuda_gpu.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <array>
#include <map>
#include <mutex>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

void check(cudaError_t status, const char* call) {
    if (status != cudaSuccess) {
        fail("{} failed: {}", call, cudaGetErrorString(status));
    }
}

void check(cublasStatus_t status, const char* call) {
    if (status != CUBLAS_STATUS_SUCCESS) {
        fail("{} failed: {}", call, cublasGetStatusString(status));
    }
}

#define CHECKED(function, ...) check(function(__VA_ARGS__), #function)

class CudaGpu final : public Gpu {
public:
    explicit CudaGpu(int number) : number_(number) {
        select();
        CHECKED(cudaGetDeviceProperties, &properties_, number);
        if (CUDART_VERSION >= 13'000 && 10 * properties_.major + properties_.minor < 75) {
            fail(
                "{} is too old for CUDA 13, which this build uses; build it with CUDA 12: make "
                "GPU=1 CUDA_HOME=/path/to/cuda-12",
                properties_.name);
        }
        for (cudaStream_t& stream : streams_) {
            CHECKED(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
        }
        // With a workspace of its own, cuBLAS allocates nothing in a captured step. Setting the
        // stream resets the workspace, so that comes first.
        constexpr Index blas_floats = Index{8} << 20;
        blas_workspace_ = allocate(blas_floats);
        CHECKED(cublasCreate, &blas_);
        CHECKED(cublasSetStream, blas_, stream(Stream::compute));
        CHECKED(cublasSetWorkspace, blas_, blas_workspace_.get(), bytes_of(blas_floats));
    }

    std::string name() const override {
        return fmt::format("gpu:{}", number_);
    }

    std::string description() const override {
        return fmt::format("{} ({})", name(), properties_.name);
    }

    Index available_bytes() const override {
        select();
        size_t free = 0;
        size_t total = 0;
        CHECKED(cudaMemGetInfo, &free, &total);
        return static_cast<Index>(free);
    }

    Memory allocate(Index floats) override {
        select();
        void* memory = nullptr;
        const Index bytes = bytes_of(std::max<Index>(floats, 1));
        const cudaError_t status = cudaMalloc(&memory, bytes);
        if (status == cudaErrorMemoryAllocation) {
            throw OutOfMemory(fmt::format(
                "{} ran out of memory while allocating {}; in training, try twice the subdivisions",
                name(), describe_bytes(static_cast<double>(bytes))));
        }
        check(status, "cudaMalloc");
        return own(memory, cudaFree);
    }

    Memory allocate_pinned(Index floats) override {
        select();
        void* memory = nullptr;
        CHECKED(cudaMallocHost, &memory, bytes_of(std::max<Index>(floats, 1)));
        return own(memory, cudaFreeHost);
    }

    void copy(float* to, const float* from, Index floats, Stream on) override {
        select();
        CHECKED(cudaMemcpyAsync, to, from, bytes_of(floats), cudaMemcpyDefault, stream(on));
    }

    void launch(const KernelCall& call) override {
        constexpr Index most_blocks = Index{1} << 20;
        const Index blocks =
            call.reduces ? call.rows : divide_up(call.rows * call.columns, block_threads);
        Index rows = call.rows;
        Index columns = call.columns;
        // The runtime copies the arguments before it returns, and does not change them.
        std::array<void*, 3> arguments{const_cast<void*>(call.functor), &rows, &columns};
        select();
        const cudaError_t status =
            cudaLaunchKernel(call.entry, dim3(std::min(blocks, most_blocks)), dim3(block_threads),
                             arguments.data(), 0, stream(Stream::compute));
        if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion) {
            fail("this build has no code for {}; build it with: make GPU=1 ARCH={}{}",
                 description(), properties_.major, properties_.minor);
        }
        check(status, "cudaLaunchKernel");
    }

    void column_major_gemm(const GemmCall& call) override {
        const auto operation = [](bool transpose) {
            return transpose ? CUBLAS_OP_T : CUBLAS_OP_N;
        };
        select();
        CHECKED(cublasSetMathMode, blas_,
                precision == Precision::tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH);
        // alpha and beta are read from the host during the call, and a graph keeps their values.
        if (call.count == 1) {
            CHECKED(cublasSgemm_64, blas_, operation(call.transpose_a), operation(call.transpose_b),
                    call.m, call.n, call.k, &call.alpha, call.a, call.lda, call.b, call.ldb,
                    &call.beta, call.c, call.ldc);
        } else {
            CHECKED(cublasSgemmStridedBatched_64, blas_, operation(call.transpose_a),
                    operation(call.transpose_b), call.m, call.n, call.k, &call.alpha, call.a,
                    call.lda, call.stride_a, call.b, call.ldb, call.stride_b, &call.beta, call.c,
                    call.ldc, call.stride_c, call.count);
        }
    }

    void synchronize() override {
        select();
        for (cudaStream_t stream : streams_) {
            CHECKED(cudaStreamSynchronize, stream);
        }
    }

    std::unique_ptr<Event> make_event() override {
        return std::make_unique<CudaEvent>(*this);
    }

    std::unique_ptr<CapturedGraph> capture(const std::function<void()>& work) override {
        select();
        cudaGraph_t graph = nullptr;
        CHECKED(cudaStreamBeginCapture, stream(Stream::compute), cudaStreamCaptureModeThreadLocal);
        try {
            work();
        } catch (...) {
            note(cudaStreamEndCapture(stream(Stream::compute), &graph));  // or it would stay open
            note(graph != nullptr ? cudaGraphDestroy(graph) : cudaSuccess);
            throw;
        }
        CHECKED(cudaStreamEndCapture, stream(Stream::compute), &graph);
        cudaGraphExec_t executable = nullptr;
        const cudaError_t status = cudaGraphInstantiate(&executable, graph, 0);
        note(cudaGraphDestroy(graph));
        check(status, "cudaGraphInstantiate");
        return std::make_unique<CudaGraph>(*this, executable);
    }

private:
    struct CudaEvent final : Event {
        CudaGpu& gpu;
        cudaEvent_t event = nullptr;

        explicit CudaEvent(CudaGpu& gpu) : gpu(gpu) {
            gpu.select();
            CHECKED(cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
        }

        ~CudaEvent() override {
            gpu.note(cudaEventDestroy(event));
        }

        void record(Stream on) override {
            gpu.select();
            CHECKED(cudaEventRecord, event, gpu.stream(on));
        }

        void hold(Stream on) override {
            gpu.select();
            CHECKED(cudaStreamWaitEvent, gpu.stream(on), event, cudaEventWaitDefault);
        }

        void wait() override {
            CHECKED(cudaEventSynchronize, event);
        }
    };

    struct CudaGraph final : CapturedGraph {
        CudaGpu& gpu;
        cudaGraphExec_t executable;

        CudaGraph(CudaGpu& gpu, cudaGraphExec_t executable) : gpu(gpu), executable(executable) {}

        ~CudaGraph() override {
            gpu.note(cudaGraphExecDestroy(executable));
        }

        void launch() override {
            gpu.select();
            CHECKED(cudaGraphLaunch, executable, gpu.stream(Stream::compute));
        }
    };

    cudaStream_t stream(Stream which) const {
        return streams_[static_cast<size_t>(which)];
    }

    /// CUDA's current device belongs to the thread, so every operation sets it.
    void select() const {
        check(std::exchange(noted_, cudaSuccess), "releasing a GPU resource");
        CHECKED(cudaSetDevice, number_);
    }

    /// Keeps a failure from a place that cannot throw, for the next operation to report.
    void note(cudaError_t status) const {
        noted_ = noted_ == cudaSuccess ? status : noted_;
    }

    /// Queued work may still use memory when its owner lets go of it.
    Memory own(void* memory, cudaError_t (*release)(void*)) {
        return {static_cast<float*>(memory), [this, release](float* floats) {
                    note(cudaSetDevice(number_));
                    note(cudaDeviceSynchronize());
                    note(release(floats));
                }};
    }

    int number_;
    mutable cudaError_t noted_ = cudaSuccess;
    cudaDeviceProp properties_{};
    std::array<cudaStream_t, 2> streams_{};
    cublasHandle_t blas_ = nullptr;
    Memory blas_workspace_;
};

Index ask_gpu_count() {
    int driver = 0;
    CHECKED(cudaDriverGetVersion, &driver);
    if (driver == 0) {
        fail("no NVIDIA driver is installed");
    }
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver) {
        fail(
            "the NVIDIA driver supports CUDA {}.{}, but this build needs CUDA {}; update the "
            "driver",
            driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    }
    if (status == cudaErrorNoDevice) {
        fail("the NVIDIA driver finds no GPU");
    }
    check(status, "cudaGetDeviceCount");
    return count;
}

/// Shows at once, rather than in the first step, if the build's kernels do not suit the GPU.
void try_a_kernel(Gpu& gpu) {
    Buffer one(1);
    fill(1, 0, Span(one, gpu));
    gpu.synchronize();
}

}  // namespace

Index count_cuda_gpus() {
    return ask_gpu_count();
}

Gpu& open_cuda_gpu(Index number) {
    // GPUs are never closed: at exit, the CUDA runtime may be gone before static objects are.
    static std::map<Index, Gpu*> opened;
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    if (!opened.contains(number)) {
        if (const Index count = ask_gpu_count(); number >= count) {
            fail("there is no gpu:{}; this machine has {}, counted from 0", number,
                 count_of(count, "GPU"));
        }
        auto gpu = std::make_unique<CudaGpu>(static_cast<int>(number));
        try_a_kernel(*gpu);
        opened[number] = gpu.release();
    }
    return *opened[number];
}

}  // namespace dusknet

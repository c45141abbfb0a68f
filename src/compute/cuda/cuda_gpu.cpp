// The Gpu interface on the CUDA runtime and cuBLAS. This folder holds all the code that only a real
// GPU can run.

#include "compute/cuda/cuda_gpu.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <array>
#include <limits>
#include <map>
#include <mutex>
#include <utility>

#include "base/fail.h"
#include "base/spelling.h"
#include "base/text.h"
#include "compute/cuda/cuda_cudnn.h"
#include "compute/gpu/cudnn_calls.h"
#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

void check(cudaError_t status, const char* call) {
    if (status != cudaSuccess) {
        cudaGetLastError();  // clears it, or a library would take it for a failure of its own
        fail("{} failed: {}", call, cudaGetErrorString(status));
    }
}

void check(cublasStatus_t status, const char* call) {
    if (status != CUBLAS_STATUS_SUCCESS) {
        fail("{} failed: {}", call, cublasGetStatusString(status));
    }
}

#define CHECKED(function, ...) check(function(__VA_ARGS__), #function)

/// The matrices stay float32, and cuBLAS rounds their values as it reads them.
cublasComputeType_t compute_type(Precision precision) {
    switch (precision) {
        case Precision::tf32:
            return CUBLAS_COMPUTE_32F_FAST_TF32;
        case Precision::bf16:
            return CUBLAS_COMPUTE_32F_FAST_16BF;
        default:
            return CUBLAS_COMPUTE_32F;
    }
}

class CudaGpu final : public Gpu {
public:
    explicit CudaGpu(int number) : number_(number) {
        const auto turn = select();
        CHECKED(cudaGetDeviceProperties, &properties_, number);
        if (CUDART_VERSION >= 13'000 && 10 * properties_.major + properties_.minor < 75) {
            fail("{} is too old for CUDA 13, which this build uses; build it with CUDA 12: {}",
                 properties_.name, spell_build("GPU=1 CUDA_HOME=/path/to/cuda-12"));
        }
        for (cudaStream_t& stream : streams_) {
            CHECKED(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
        }
        make_pool();
        // With a workspace of its own, cuBLAS allocates nothing in a captured step. Setting the
        // stream resets the workspace, so that comes first.
        constexpr Index blas_floats = Index{8} << 20;
        blas_workspace_ = allocate(blas_floats);
        CHECKED(cublasCreate, &blas_);
        CHECKED(cublasSetStream, blas_, stream(Stream::compute));
        CHECKED(cublasSetWorkspace, blas_, blas_workspace_.get(), bytes_of(blas_floats));
        cudnn_ = open_cudnn(stream(Stream::compute), [this] { return select(); });
    }

    std::string name() const override {
        return fmt::format("gpu:{}", number_);
    }

    std::string description() const override {
        return fmt::format("{} ({})", name(), properties_.name);
    }

    Index available_bytes() const override {
        const auto turn = select();
        size_t free = 0;
        size_t total = 0;
        CHECKED(cudaMemGetInfo, &free, &total);
        std::uint64_t reserved = 0;
        std::uint64_t used = 0;
        if (pool_ != nullptr) {
            CHECKED(cudaMemPoolGetAttribute, pool_, cudaMemPoolAttrReservedMemCurrent, &reserved);
            CHECKED(cudaMemPoolGetAttribute, pool_, cudaMemPoolAttrUsedMemCurrent, &used);
        }
        return static_cast<Index>(free + reserved - used);
    }

    Memory allocate(Index floats) override {
        const auto turn = select();
        void* memory = nullptr;
        const Index bytes = bytes_of(std::max<Index>(floats, 1));
        const cudaError_t status =
            pool_ != nullptr
                ? cudaMallocFromPoolAsync(&memory, bytes, pool_, stream(Stream::compute))
                : cudaMalloc(&memory, bytes);
        if (status == cudaErrorMemoryAllocation) {
            cudaGetLastError();
            throw OutOfMemory(fmt::format(
                "{} ran out of memory while allocating {}; in training, try twice the subdivisions",
                name(), describe_bytes(static_cast<double>(bytes))));
        }
        check(status, "allocating on the GPU");
        return pool_ != nullptr ? own_from_pool(memory) : own(memory, cudaFree);
    }

    Memory allocate_pinned(Index floats) override {
        const auto turn = select();
        void* memory = nullptr;
        CHECKED(cudaMallocHost, &memory, bytes_of(std::max<Index>(floats, 1)));
        return own(memory, cudaFreeHost);
    }

    void copy(float* to, const float* from, Index floats, Stream on) override {
        const auto turn = select();
        CHECKED(cudaMemcpyAsync, to, from, bytes_of(floats), cudaMemcpyDefault, stream(on));
    }

    void launch(const KernelCall& call) override {
        // The runtime copies the argument before it returns, and does not change it.
        void* argument = const_cast<void*>(call.kernel);
        const auto turn = select();
        const cudaError_t status =
            cudaLaunchKernel(call.entry, dim3(call.blocks), dim3(block_threads), &argument, 0,
                             stream(Stream::compute));
        if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion) {
            fail("this build has no code for {}; build it with: {}", description(),
                 spell_build(fmt::format("GPU=1 ARCH={}{}", properties_.major, properties_.minor)));
        }
        check(status, "cudaLaunchKernel");
    }

    void column_major_gemm(const GemmCall& call) override {
        const cublasOperation_t op_a = call.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N;
        const cublasOperation_t op_b = call.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N;
        const cublasComputeType_t compute = compute_type(call.precision);
        const auto turn = select();
        // alpha and beta are read from the host during the call, and a graph keeps their values.
        if (call.count == 1) {
            CHECKED(cublasGemmEx_64, blas_, op_a, op_b, call.m, call.n, call.k, &call.alpha, call.a,
                    CUDA_R_32F, call.lda, call.b, CUDA_R_32F, call.ldb, &call.beta, call.c,
                    CUDA_R_32F, call.ldc, compute, CUBLAS_GEMM_DEFAULT);
        } else {
            CHECKED(cublasGemmStridedBatchedEx_64, blas_, op_a, op_b, call.m, call.n, call.k,
                    &call.alpha, call.a, CUDA_R_32F, call.lda, call.stride_a, call.b, CUDA_R_32F,
                    call.ldb, call.stride_b, &call.beta, call.c, CUDA_R_32F, call.ldc,
                    call.stride_c, call.count, compute, CUBLAS_GEMM_DEFAULT);
        }
    }

    bool has_tf32_and_bf16() const override {
        return properties_.major >= 8;
    }

    Cudnn* cudnn() override {
        return cudnn_.get();
    }

    void synchronize() override {
        const auto turn = select();
        for (cudaStream_t stream : streams_) {
            CHECKED(cudaStreamSynchronize, stream);
        }
    }

    std::unique_ptr<Event> make_event() override {
        return std::make_unique<CudaEvent>(*this);
    }

    std::unique_ptr<CapturedGraph> capture(const std::function<void()>& work) override {
        const auto turn = select();
        cudaGraph_t graph = nullptr;
        CHECKED(cudaStreamBeginCapture, stream(Stream::compute), cudaStreamCaptureModeThreadLocal);
        try {
            work();
        } catch (...) {
            cudaStreamEndCapture(stream(Stream::compute), &graph);  // or it would stay open
            note(graph != nullptr ? cudaGraphDestroy(graph) : cudaSuccess);
            cudaGetLastError();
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
            const auto turn = gpu.select();
            CHECKED(cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
        }

        ~CudaEvent() override {
            gpu.note(cudaEventDestroy(event));
        }

        void record(Stream on) override {
            const auto turn = gpu.select();
            CHECKED(cudaEventRecord, event, gpu.stream(on));
        }

        void hold(Stream on) override {
            const auto turn = gpu.select();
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
            const auto turn = gpu.select();
            CHECKED(cudaGraphLaunch, executable, gpu.stream(Stream::compute));
        }
    };

    cudaStream_t stream(Stream which) const {
        return streams_[static_cast<size_t>(which)];
    }

    /// Starts an operation. CUDA's current device belongs to the thread, so each one sets it.
    [[nodiscard]] std::unique_lock<std::recursive_mutex> select() const {
        auto turn = take_turn();
        check(std::exchange(noted_, cudaSuccess), "releasing a GPU resource");
        CHECKED(cudaSetDevice, number_);
        return turn;
    }

    /// Keeps a failure from a place that cannot throw, for the next operation to report.
    void note(cudaError_t status) const {
        const auto turn = take_turn();
        noted_ = noted_ == cudaSuccess ? status : noted_;
    }

    /// The pool keeps released memory for later allocations. Some virtual GPUs have no pools.
    void make_pool() {
        if (properties_.memoryPoolsSupported == 0) {
            return;
        }
        cudaMemPoolProps properties{};
        properties.allocType = cudaMemAllocationTypePinned;
        properties.location.type = cudaMemLocationTypeDevice;
        properties.location.id = number_;
        CHECKED(cudaMemPoolCreate, &pool_, &properties);
        auto kept_bytes = std::numeric_limits<std::uint64_t>::max();
        CHECKED(cudaMemPoolSetAttribute, pool_, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
    }

    Memory own_from_pool(void* memory) {
        return {static_cast<float*>(memory), [this](float* floats) {
                    const auto turn = take_turn();
                    note(cudaSetDevice(number_));
                    note(cudaFreeAsync(floats, stream(Stream::compute)));
                }};
    }

    /// Queued work may still use memory when its owner lets go of it.
    Memory own(void* memory, cudaError_t (*release)(void*)) {
        return {static_cast<float*>(memory), [this, release](float* floats) {
                    const auto turn = take_turn();
                    note(cudaSetDevice(number_));
                    note(cudaDeviceSynchronize());
                    note(release(floats));
                }};
    }

    int number_;
    mutable cudaError_t noted_ = cudaSuccess;
    cudaDeviceProp properties_{};
    std::array<cudaStream_t, 2> streams_{};
    cudaMemPool_t pool_ = nullptr;
    cublasHandle_t blas_ = nullptr;
    Memory blas_workspace_;
    std::unique_ptr<Cudnn> cudnn_;
};

/// Shows at once, rather than in the first step, if the build's kernels do not suit the GPU.
void try_a_kernel(Gpu& gpu) {
    Buffer one(1);
    fill(1, 0, Span(one, gpu));
    gpu.synchronize();
}

}  // namespace

Index count_cuda_gpus() {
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

Gpu& open_cuda_gpu(Index number) {
    // GPUs are never closed: at exit, the CUDA runtime may be gone before static objects are.
    static std::map<Index, Gpu*> opened;
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    if (!opened.contains(number)) {
        if (const Index count = count_cuda_gpus(); number >= count) {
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

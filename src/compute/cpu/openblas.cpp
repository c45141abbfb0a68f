#include "compute/cpu/openblas.h"

#ifdef DUSKNET_OPENBLAS

#include <cblas.h>
#include <dlfcn.h>
#include <omp.h>

#include <limits>
#include <mutex>
#include <string_view>

#include "base/fork.h"

// In the flavours of OpenBLAS that have threads.
extern "C" [[gnu::weak]] int blas_thread_shutdown_();

namespace dusknet::cpu {
namespace {

/// OpenBLAS's OpenMP build may take its thread count from the calling thread's OpenMP setting, at
/// every call. That setting may be a host program's, so it is put back afterwards.
class OneOpenMpThread {
public:
    OneOpenMpThread() {
        omp_set_num_threads(1);
    }

    ~OneOpenMpThread() {
        omp_set_num_threads(callers_threads_);
    }

private:
    int callers_threads_ = omp_get_max_threads();
};

/// Leaves the threading to our pool. OpenBLAS has one thread count for the whole process, where
/// NumPy may be using it too, so the last of these to end puts that back.
class OneOpenBlasThread {
public:
    OneOpenBlasThread() {
        const std::lock_guard lock(users_.mutex);
        if (users_.count++ == 0) {
            users_.earlier_threads = openblas_get_num_threads();
            set_threads(1);
        }
    }

    ~OneOpenBlasThread() {
        const std::lock_guard lock(users_.mutex);
        if (--users_.count == 0) {
            set_threads(users_.earlier_threads);
        }
    }

private:
    struct Users {
        std::mutex mutex;
        Index count = 0;
        int earlier_threads = 1;
    };

    /// Setting the count would start the threads that end_openblas_threads() has ended.
    void set_threads(int threads) const {
        if (users_.earlier_threads > 1) {
            openblas_set_num_threads(threads);
        }
    }

    Users& users_ = state_of_process<Users>();
};

/// A host program may have put another library's cblas_sgemm first, as PyTorch does with MKL's,
/// which rounds differently. If OpenBLAS is linked statically, there is nothing to look up.
auto* find_sgemm_of_openblas() {
    Dl_info openblas{};
    dladdr(reinterpret_cast<void*>(openblas_get_corename), &openblas);
    void* found = dlsym(dlopen(openblas.dli_fname, RTLD_LAZY | RTLD_NOLOAD), "cblas_sgemm");
    return found != nullptr ? reinterpret_cast<decltype(&cblas_sgemm)>(found) : cblas_sgemm;
}

/// On a CPU that is newer than itself, OpenBLAS may fall back to very slow kernels.
bool has_vectors_of(Index lanes) {
    const std::string_view core = openblas_get_corename();
    if (core == "SkylakeX" || core == "Cooperlake" || core == "SapphireRapids") {
        return true;
    }
    return lanes <= (core == "Haswell" || core == "Zen" ? 8 : 4);
}

void gemm_by_openblas(const GemmCall& call) {
    const auto narrow = [](Index value) {
        return static_cast<blasint>(value);
    };
    static auto* const sgemm = find_sgemm_of_openblas();
    const OneOpenMpThread one_openmp_thread;
    const OneOpenBlasThread one_openblas_thread;
    sgemm(CblasRowMajor, call.transpose_a ? CblasTrans : CblasNoTrans,
          call.transpose_b ? CblasTrans : CblasNoTrans, narrow(call.m), narrow(call.n),
          narrow(call.k), call.alpha, call.a, narrow(call.lda), call.b, narrow(call.ldb), call.beta,
          call.c, narrow(call.ldc));
}

}  // namespace

void end_openblas_threads() {
    const OneOpenMpThread one_thread;
    openblas_set_num_threads(1);
    if (blas_thread_shutdown_ != nullptr) {
        blas_thread_shutdown_();
    }
}

GemmKernel openblas_kernel_for(const GemmCall& call, Index lanes) {
    const bool fits = std::max({call.m, call.n, call.k, call.lda, call.ldb, call.ldc}) <=
                      std::numeric_limits<blasint>::max();
    return fits && has_vectors_of(lanes) ? gemm_by_openblas : nullptr;
}

}  // namespace dusknet::cpu

#else

namespace dusknet::cpu {

void end_openblas_threads() {}

GemmKernel openblas_kernel_for(const GemmCall& /*call*/, Index /*lanes*/) {
    return nullptr;
}

}  // namespace dusknet::cpu

#endif

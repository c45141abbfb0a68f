// No call here checks its result: by default, MPI ends the job on any error.

#include <mpi.h>

#include <bitset>
#include <vector>

#include "compute/cpu/machine.h"
#include "compute/mpi/join.h"

namespace dusknet {
namespace {

/// MPI counts in ints.
constexpr size_t longest_message = size_t{1} << 28;

template <class Value, class Send>
void in_messages(std::span<Value> values, const Send& send) {
    for (size_t at = 0; at < values.size(); at += longest_message) {
        send(&values[at], static_cast<int>(std::min(longest_message, values.size() - at)));
    }
}

Index ask(int (*question)(MPI_Comm, int*), MPI_Comm ranks) {
    int answer = 0;
    question(ranks, &answer);
    return answer;
}

Index count_ranks_on_cores(MPI_Comm machine) {
    using Cores = std::bitset<8192>;  // as many as Linux can have
    Cores mine;
    for (const int core : cpu::allowed_cores()) {
        mine.set(core % mine.size());
    }
    std::vector<Cores> all(ask(MPI_Comm_size, machine));
    MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE, machine);
    const Index count = std::count_if(all.begin(), all.end(),
                                      [&](const Cores& theirs) { return (theirs & mine).any(); });
    return std::max<Index>(count, 1);
}

class MpiCommunicator final : public Communicator {
public:
    MpiCommunicator() {
        int threading = 0;
        MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
        rank = ask(MPI_Comm_rank, MPI_COMM_WORLD);
        size = ask(MPI_Comm_size, MPI_COMM_WORLD);
        MPI_Comm machine = MPI_COMM_NULL;
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
        rank_on_machine = ask(MPI_Comm_rank, machine);
        ranks_on_cores = count_ranks_on_cores(machine);
        MPI_Comm_free(&machine);
    }

    void sum(std::span<double> values) override {
        in_messages(values, [](double* first, int count) {
            MPI_Allreduce(MPI_IN_PLACE, first, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        });
    }

    void start_sum(std::span<float> values) override {
        in_messages(values, [&](float* first, int count) {
            MPI_Iallreduce(MPI_IN_PLACE, first, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD,
                           &sums_.emplace_back());
        });
    }

    void advance_sums() override {
        int done = 0;
        MPI_Testall(static_cast<int>(sums_.size()), sums_.data(), &done, MPI_STATUSES_IGNORE);
    }

    void finish_sums() override {
        MPI_Waitall(static_cast<int>(sums_.size()), sums_.data(), MPI_STATUSES_IGNORE);
        sums_.clear();
    }

    void broadcast(std::string& bytes, Index from) override {
        const auto root = static_cast<int>(from);
        std::uint64_t length = bytes.size();
        MPI_Bcast(&length, 1, MPI_UINT64_T, root, MPI_COMM_WORLD);
        bytes.resize(length);
        in_messages(std::span<char>(bytes), [&](char* first, int count) {
            MPI_Bcast(first, count, MPI_BYTE, root, MPI_COMM_WORLD);
        });
    }

    void leave(bool failed) override {
        failed ? MPI_Abort(MPI_COMM_WORLD, 1) : MPI_Finalize();
    }

private:
    std::vector<MPI_Request> sums_;
};

}  // namespace

Communicator& start_mpi() {
    static MpiCommunicator ranks;
    return ranks;
}

}  // namespace dusknet

#include "image/codecs/decoding.h"
#include "image/parallel_files.h"
#include "support/image_files.h"

namespace dusknet {
namespace {

TEST(ImageMemory, AFailedAllocationInALibraryIsNotCalledDamage) {
    const std::string path = "a.png";
    const NeededShape needed;
    const Decoding file{path, "PNG", "", 3, needed};
    errno = ENOMEM;
    EXPECT_THROW(file.fail_as_damaged(ends_early), std::bad_alloc);
    errno = 0;
    EXPECT_THROW(file.fail_as_damaged(ends_early), Error);
}

TEST(ImageMemory, RunningOutIsNoFaultOfOneFile) {
    const auto errors = try_in_parallel(2, [](Index i) {
        if (i == 1) {
            throw Error("damaged");
        }
    });
    EXPECT_EQ(errors, (std::vector<std::string>{"", "damaged"}));
    EXPECT_THROW(try_in_parallel(9, [](Index) { throw OutOfMemory("no memory"); }), OutOfMemory);
}

}  // namespace
}  // namespace dusknet

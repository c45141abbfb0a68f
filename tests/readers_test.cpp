// Whatever bytes a reader gets, it accepts them or gives an error that names the file.

#include "support/readers.h"

#include <fstream>

#include "base/random.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

std::string mutate(std::string bytes, Random random) {
    constexpr std::array<std::string_view, 8> pieces{
        "0", "-", "9", "99999999999", "\n", ",", "\xff\xff\xff\x7f", "nan"};
    for (Index change = random.below(3, 0); change >= 0 && !bytes.empty(); --change) {
        const Random choices = random.stream(change);
        const Index at = choices.below(std::ssize(bytes), 0);
        const std::string_view piece = pieces[choices.below(std::ssize(pieces), 1)];
        switch (choices.below(4, 2)) {
            case 0:
                bytes[at] = static_cast<char>(choices.below(256, 3));
                break;
            case 1:
                bytes.erase(at, 1 + choices.below(20, 3));
                break;
            case 2:
                bytes.insert(at, piece);
                break;
            default:
                bytes.replace(at, piece.size(), piece);
        }
    }
    return bytes;
}

TEST(Readers, ChangedFilesAreReadOrRefusedByName) {
    const Scratch scratch;
    const std::string path = scratch.path("changed");
    for (const FileReader& reader : file_readers()) {
        const auto outcome = [&](const std::string& bytes) {
            std::ofstream(path, std::ios::binary) << bytes;
            return error_of([&] { reader.read(path); });
        };
        EXPECT_EQ(outcome(reader.examples[0]), "no error");
        Index refused = 0;
        for (Index seed = 0; seed < reader.trials; ++seed) {
            const std::string& example = reader.examples[seed % reader.examples.size()];
            if (const std::string error = outcome(mutate(example, Random{}.stream(seed)));
                error != "no error") {
                ASSERT_TRUE(mentions(error, {path})) << reader.name << ", seed " << seed;
                ++refused;
            }
        }
        EXPECT_GT(refused, reader.trials / reader.trials_for_refusal) << reader.name;
    }
}

}  // namespace
}  // namespace dusknet

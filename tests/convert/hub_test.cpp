// Importing by name, from a server on this computer that answers as the Hugging Face hub does.

#include <fmt/format.h>

#include "base/download.h"
#include "base/files.h"
#include "base/text.h"
#include "support/mock_server.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

const std::string mock_commit(40, 'a');

/// Answers as the hub would for the model of timm's among the fixtures.
std::string answer_as_hub(const std::string& request) {
    for (const std::string file : {"config.json", "model.safetensors"}) {
        if (request.find("/me/ants/resolve/") != std::string::npos &&
            request.find(file) != std::string::npos) {
            return MockServer::answer(200, read_file("tests/fixtures/import/timm/" + file),
                                      fmt::format("X-Repo-Commit: {}\r\n", mock_commit));
        }
    }
    return MockServer::answer(404);
}

Outcome import_from_hub(const Scratch& scratch, const std::string& endpoint,
                        const std::string& variables = "", const std::string& name = "me/ants") {
    return run_shell(fmt::format(
        "HF_HOME={} HF_HUB_CACHE= HUGGINGFACE_HUB_CACHE= HF_HUB_OFFLINE= TRANSFORMERS_OFFLINE= "
        "HF_TOKEN= HUGGING_FACE_HUB_TOKEN= HF_TOKEN_PATH= HF_ENDPOINT={}/ no_proxy='*' {} {} "
        "import {} {}",
        scratch.path("home"), endpoint, variables, net_program(), name, scratch.path("out/a")));
}

TEST(Hub, DownloadsGoToTheHubsCacheAndAreUsedAgain) {
    const Scratch scratch;
    MockServer hub(answer_as_hub);
    EXPECT_EQ(import_from_hub(scratch, hub.url(), "HF_TOKEN=secret").status, 0);
    EXPECT_TRUE(
        mentions(hub.take_requests(),
                 {"Bearer secret", "GET /me/ants/resolve/" + mock_commit + "/model.safetensors"}));
    EXPECT_EQ(read_file(scratch.path("home/hub/models--me--ants/refs/main")), mock_commit);
    EXPECT_EQ(import_from_hub(scratch, hub.url()).status, 0);
    EXPECT_TRUE(fails_with(import_from_hub(scratch, hub.url(), "HF_HUB_OFFLINE=1", "me/bees"), 1,
                           {"HF_HUB_OFFLINE"}));
    EXPECT_EQ(hub.take_requests(), "");
    EXPECT_TRUE(fails_with(import_from_hub(scratch, hub.url(), "", "me/bees"), 1,
                           {"me/bees", "no such model"}));
}

TEST(Hub, TheTokenDoesNotFollowARedirection) {
    const Scratch scratch;
    MockServer storage(answer_as_hub);
    const MockServer hub([&](const std::string& request) {
        return MockServer::answer(
            302, "",
            fmt::format("Location: {}{}\r\n", storage.url("localhost"), split(request, ' ')[1]));
    });
    EXPECT_EQ(import_from_hub(scratch, hub.url(), "HF_TOKEN=secret").status, 0);
    const std::string requests = storage.take_requests();
    EXPECT_TRUE(mentions(requests, {"model.safetensors"}));
    EXPECT_FALSE(mentions(requests, {"secret"}));
}

TEST(Hub, ProxiesAreUsed) {
    const Scratch scratch;
    MockServer hub(answer_as_hub);
    MockServer proxy(answer_as_hub);
    EXPECT_EQ(
        import_from_hub(scratch, hub.url(), "no_proxy= NO_PROXY= http_proxy=" + proxy.url()).status,
        0);
    EXPECT_TRUE(mentions(proxy.take_requests(), {"GET " + hub.url() + "/me/ants"}));
    EXPECT_EQ(hub.take_requests(), "");
}

TEST(Hub, AFailedDownloadLeavesNoPartOfTheFile) {
    const std::string whole = answer_as_hub("/me/ants/resolve/main/model.safetensors");
    for (const auto& [reply, cause] :
         {std::pair{whole.substr(0, whole.size() - 9), "cannot download"},
          {MockServer::answer(401), "HF_TOKEN"},
          {MockServer::answer(503, "busy", "Retry-After: 0\r\n"), "503"},
          {MockServer::answer(200, R"({"error": "try later"})"), "safetensors format"},
          {MockServer::answer(200, "<html>Sign in"), "HTML"}}) {
        const Scratch scratch;
        const MockServer hub([reply = reply](const std::string& request) {
            return request.find("safetensors") != std::string::npos ? reply
                                                                    : answer_as_hub(request);
        });
        EXPECT_TRUE(
            fails_with(import_from_hub(scratch, hub.url()), 1, {"model.safetensors", cause}));
        EXPECT_TRUE(list_files(scratch.folder()).empty());
    }
}

TEST(Hub, ADownloadMustMatchItsSha256) {
    EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    const std::string whole = read_file("tests/fixtures/import/timm/model.safetensors");
    std::string damaged = whole;
    damaged[damaged.size() - 4] ^= 1;
    for (const std::string tags :
         {"ETag: W/\"{0}\"\r\n", "X-Linked-ETag: \"{0}\"\r\nETag: \"{1}\"\r\n"}) {
        const Scratch scratch;
        const auto import_served = [&](const std::string& bytes) {
            const MockServer hub([&](const std::string& request) {
                return request.find("safetensors") == std::string::npos
                           ? answer_as_hub(request)
                           : MockServer::answer(
                                 200, bytes,
                                 fmt::format(fmt::runtime(tags), sha256(whole), sha256("other")));
            });
            return import_from_hub(scratch, hub.url());
        };
        EXPECT_TRUE(fails_with(import_served(damaged), 1, {sha256(damaged), sha256(whole)}));
        EXPECT_TRUE(list_files(scratch.folder()).empty());
        EXPECT_EQ(import_served(whole).status, 0);
    }
}

TEST(Hub, ABusyServerIsAskedAgain) {
    const Scratch scratch;
    std::vector<std::string> refusals{MockServer::answer(408)};
    for (const int status : {429, 500, 503}) {
        refusals.push_back(MockServer::answer(status, "", "Retry-After: 0\r\n"));
    }
    const MockServer hub([&, asked = size_t{0}](const std::string& request) mutable {
        const bool refuses =
            request.find("safetensors") != std::string::npos && asked < refusals.size();
        return refuses ? refusals[asked++] : answer_as_hub(request);
    });
    EXPECT_EQ(import_from_hub(scratch, hub.url()).status, 0);
}

TEST(Hub, AFailedImportDoesNotPinItsCommit) {
    const Scratch scratch;
    const std::string main = "home/hub/models--me--ants/refs/main";
    const std::string old_commit(40, 'b');
    const MockServer hub([&](const std::string& request) {
        return request.find(old_commit) == std::string::npos ? answer_as_hub(request)
                                                             : MockServer::answer(404);
    });
    EXPECT_TRUE(
        fails_with(import_from_hub(scratch, hub.url(), "", "me/ants --mean 9"), 1, {"--mean"}));
    EXPECT_FALSE(is_file(scratch.path(main)));

    scratch.write(main, old_commit);  // of a version that has no such files
    EXPECT_EQ(import_from_hub(scratch, hub.url()).status, 0);
    EXPECT_EQ(read_file(scratch.path(main)), mock_commit);
}

TEST(Hub, VariablesAreReadAsByTheHubsClient) {
    const Scratch scratch;
    MockServer hub(answer_as_hub);
    const auto import_with = [&](const std::string& variables) {
        std::string given = fmt::format("HOME={0} FOLDER={0} {1}", scratch.folder(), variables);
        // Wine sets the home folder itself.
        for (size_t at = 0; is_windows && (at = given.find('~')) != std::string::npos;) {
            given.replace(at, 1, "$FOLDER");
        }
        return import_from_hub(scratch, hub.url(), given);
    };
    EXPECT_TRUE(fails_with(import_with("TRANSFORMERS_OFFLINE=Yes"), 1, {"TRANSFORMERS_OFFLINE"}));
    EXPECT_EQ(hub.take_requests(), "");
    scratch.write("my token", " secret\r\n");
    for (const auto& [variables, cache] :
         {std::pair{"HF_HOME='~/a'", "a/hub"},
          {"HF_HOME= XDG_CACHE_HOME='~/b'", "b/huggingface/hub"},
          {"HF_HUB_CACHE='${FOLDER}/c'", "c"},
          {"HUGGINGFACE_HUB_CACHE='$FOLDER/d$NOT_SET' HF_HUB_OFFLINE=0 TRANSFORMERS_OFFLINE=1",
           "d$NOT_SET"}}) {
        EXPECT_EQ(import_with(fmt::format("HF_TOKEN_PATH='~/my token' {}", variables)).status, 0);
        EXPECT_TRUE(is_file(scratch.path(cache) + "/models--me--ants/refs/main")) << variables;
        EXPECT_TRUE(mentions(hub.take_requests(), {"Bearer secret\r\n"}));
    }
}

}  // namespace
}  // namespace dusknet

#pragma once

#include "cli/serve/access.h"
#include "predict/recognizer.h"

namespace dusknet::cli {

/// The server's paths, for one model.
class ModelService final : public HttpService {
public:
    /// The `selection` holds unless a request has its own.
    ModelService(Model& model, const Selection& selection, Access access);

    std::optional<HttpReply> screen(const HttpRequest& request) const override;
    std::vector<HttpReply> answer(std::span<const HttpRequest* const> requests) override;

private:
    enum class Input { image, table, text };

    Json description() const;

    // The requests of one call have the same query.
    std::vector<HttpReply> answer_alike(std::span<const HttpRequest* const> requests);
    std::vector<HttpReply> answer_images(std::span<const HttpRequest* const> requests);
    HttpReply answer_table(const HttpRequest& request);
    HttpReply answer_prompt(const HttpRequest& request);

    Model& model_;
    Selection selection_;
    Access access_;
    Input input_;
    Recognizer recognizer_{model_};
    Legend legend_{model_};
    std::string description_;
};

}  // namespace dusknet::cli

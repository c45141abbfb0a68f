#include "cli/serve/model_service.h"

#include "base/fail.h"
#include "base/run_files.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "image/parallel_files.h"
#include "jobs/generating.h"
#include "jobs/predict/job.h"

namespace dusknet::cli {

// The Makefile makes these of the files in web/serve.
extern const char serve_page_html[];
extern const char serve_page_js[];

namespace {

constexpr Index most_served_pixels = 64'000'000;
constexpr Index most_tiled_pixels = 16'000'000;
constexpr Index most_table_bytes = Index{2} << 20;
constexpr Index most_served_text = 10'000;  // bytes of a prompt, and of what is added
constexpr Index side_of_drawing = 1280;

void read_query(const HttpRequest& request, const OptionList& options) {
    for (const auto& [key, value] : request.query) {
        const Option* option = find_option(options, key);
        if (option == nullptr) {
            fail("there is no option {}. {}", excerpt(key),
                 suggest_choices(key, transformed(options, &Option::name)));
        }
        option->set(value);
    }
}

/// Its own classes take the place of the server's.
Selection selection_of(PredictRequest& asked, const Model& model) {
    if (!asked.classes.empty()) {
        asked.selection.classes.clear();
    }
    return asked.selection_for(model);
}

std::string name_of_upload(const HttpRequest& request) {
    return request.file_name.empty() ? "upload" : request.file_name;
}

/// Results are drawn at the photo's own size, to which their figures refer.
std::string drawing_url(const ImageFile& file, const Result& result, const ClassNames& names) {
    Canvas canvas(load_picture(file).view);
    result.draw(canvas, names);
    const Index side =
        std::min(std::max(canvas.shape().height, canvas.shape().width), side_of_drawing);
    return as_data_url(Canvas::with_side(side, canvas.view()).view());
}

}  // namespace

ModelService::ModelService(Model& model, const Selection& selection, Access access)
    : model_(model),
      selection_(selection),
      access_(std::move(access)),
      input_(model.encoding().is_of_table()
                 ? Input::table
                 : (task_of(model).has_option("prompt") ? Input::text : Input::image)) {
    const Architecture& network = model.architecture();
    if (input_ != Input::text) {
        recognizer_.task().check_outputs(network);
    }
    if (input_ == Input::image) {
        if (network.data.input.kind != InputKind::dense || !model.encoding().empty()) {
            fail("{} takes neither images, tables nor text, so it cannot be served", network.path);
        }
        recognizer_.prepare(1).plan.refresh();
    }
    description_ = description().text() + '\n';
}

Json ModelService::description() const {
    const DataSpec& spec = model_.data_spec();
    const Shape& shape = spec.input.shape;
    const bool has_classes = !model_.names.names.empty() || spec.targets.are_on_image;
    const std::vector<Index> classes =
        indices_below(has_classes ? model_.architecture().classes() : 0);
    return Json::object(
        {{"name", name_of_run(model_.architecture().path)},
         {"task", std::string(spec.targets.task)},
         {"input", std::array{"image", "table", "text"}[static_cast<int>(input_)]},
         {"input_shape", std::vector{shape.channels, shape.height, shape.width}},
         {"names", transformed(classes, [&](Index i) { return model_.names.of(i); })},
         {"thresh", selection_.threshold}});
}

std::optional<HttpReply> ModelService::screen(const HttpRequest& request) const {
    const std::string& path = request.path;
    const bool is_open = path == "/" || path == "/page.js" || path == "/health";
    if (std::optional<HttpReply> refusal = access_.check_origin(request)) {
        return refusal;
    }
    if (!is_open && path != "/model" && path != "/predict") {
        return HttpReply::error(404, "the paths are /predict, /model, /health and /");
    }
    const std::string method = path == "/predict" ? "POST" : "GET";
    if ((request.method == "HEAD" ? "GET" : request.method) != method) {
        return HttpReply::error(405, fmt::format("{} takes only {}", path, method));
    }
    if (is_open) {
        return path == "/health" ? HttpReply{200, "{\"status\": \"ok\"}\n"}
               : path == "/"     ? HttpReply{200, serve_page_html, "text/html; charset=utf-8"}
                                 : HttpReply{200, serve_page_js, "text/javascript; charset=utf-8"};
    }
    if (std::optional<HttpReply> refusal = access_.check_token(request)) {
        return refusal;
    }
    return path == "/model" ? std::optional(HttpReply{200, description_}) : std::nullopt;
}

/// Images with the same options are decoded in parallel, and run in batches.
std::vector<HttpReply> ModelService::answer(std::span<const HttpRequest* const> requests) {
    std::vector<HttpReply> replies;
    while (!requests.empty()) {
        const auto differs = [&](const HttpRequest* one) {
            return one->query != requests[0]->query;
        };
        const size_t count =
            input_ == Input::image ? std::ranges::find_if(requests, differs) - requests.begin() : 1;
        std::ranges::move(answer_alike(requests.first(count)), std::back_inserter(replies));
        requests = requests.subspan(count);
    }
    return replies;
}

std::vector<HttpReply> ModelService::answer_alike(
    std::span<const HttpRequest* const> requests) try {
    if (input_ == Input::image) {
        return answer_images(requests);
    }
    return {input_ == Input::table ? answer_table(*requests[0]) : answer_prompt(*requests[0])};
} catch (const OutOfMemory& error) {
    return {requests.size(), HttpReply::error(503, error.what())};
} catch (const Error& error) {
    return {requests.size(), HttpReply::error(400, error.what())};
} catch (const UsageError& error) {
    return {requests.size(), HttpReply::error(400, error.what())};
}

std::vector<HttpReply> ModelService::answer_images(std::span<const HttpRequest* const> requests) {
    PredictRequest asked{selection_};
    bool draws = false;
    read_query(*requests[0], asked.selection_options() + OptionList{{"draw", &draws}});
    const Selection selection = selection_of(asked, model_);
    const Index most_pixels = selection.is_tiled ? most_tiled_pixels : most_served_pixels;
    const Index count = std::ssize(requests);
    std::vector<HttpReply> replies(count);
    std::vector<ImageSource> images;
    for (Index i = 0; i < count; ++i) {
        ImageFile file(name_of_upload(*requests[i]), requests[i]->body);
        file.check_shape = [&reply = replies[i], most_pixels](const Shape& shape) {
            if (shape.pixels() > most_pixels) {
                reply.status = 413;
                fail("the image is {}x{} pixels, which is over the limit of {} megapixels",
                     shape.width, shape.height, most_pixels / 1'000'000);
            }
        };
        images.emplace_back(std::move(file));
    }
    recognizer_.prepare(count, selection.is_tiled);
    const std::vector<ImageResult> outcomes = recognizer_.recognize(images, selection);
    const std::vector<std::string> errors = try_in_parallel(count, [&](Index i) {
        const auto& file = std::get<ImageFile>(images[i]);
        require_results({&outcomes[i], 1});
        Json object = Prediction{outcomes[i], file.name, 0}.as_json(legend_);
        if (draws) {
            object.set("drawing", drawing_url(file, *outcomes[i].result, model_.names));
        }
        replies[i].body = object.text() + '\n';
    });
    for (Index i = 0; i < count; ++i) {
        if (!errors[i].empty()) {
            replies[i] = HttpReply::error(std::max(replies[i].status, 400), errors[i]);
        }
    }
    return replies;
}

HttpReply ModelService::answer_table(const HttpRequest& request) {
    PredictRequest asked{selection_};
    read_query(request, asked.selection_options());
    if (std::ssize(request.body) > most_table_bytes) {
        return HttpReply::error(
            413, fmt::format("the table is over the limit of {} MB", most_table_bytes >> 20));
    }
    const std::string name = name_of_upload(request);
    std::vector<std::string> warnings;
    const Rows rows =
        rows_of_table(Table(name, request.body), model_.data_spec(), model_.encoding(),
                      [&](const std::string& warning) { warnings.push_back(warning); });
    HttpReply reply{.type = "application/x-ndjson"};
    predict_rows(recognizer_, rows, name, selection_of(asked, model_), [&](Prediction& row) {
        Json object = row.as_json(legend_);
        if (!warnings.empty()) {
            object.set("warnings", std::exchange(warnings, {}));
        }
        reply.body += object.text() + '\n';
    });
    return reply;
}

HttpReply ModelService::answer_prompt(const HttpRequest& request) {
    GenerationRequest asked{request.body};
    read_query(request, options_of(asked));
    if (std::max<Index>(asked.length, std::ssize(asked.prompt)) > most_served_text) {
        return HttpReply::error(
            413, fmt::format("the prompt and the length may each be {} bytes at most",
                             most_served_text));
    }
    std::string all;
    generate_text(model_, asked, [&](const std::string& text, Index /*bytes*/) {
        all += text;
        return true;
    });
    return {200, Json::object({{"text", all}}).text() + '\n'};
}

}  // namespace dusknet::cli

#include "jobs/mot_files.h"

#include "base/fail.h"
#include "base/lists.h"
#include "base/output_files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "predict/tracking/tracking.h"

namespace dusknet {
namespace {

/// Each track's sightings, by their frames.
using MotTracks = std::map<Index, std::map<Index, Detection>>;

MotTracks follow_frames(const MotFrames& frames, const MotRequest& request) {
    constexpr double usual_threshold = 0.6;
    constexpr Index most_empty_frames = 4;  // more would tell the tracker nothing new
    Tracker tracker(request.threshold.value_or(usual_threshold));
    MotTracks tracks;
    const auto seconds_at = [&](Index frame) {
        return static_cast<double>(frame) / request.rate;
    };
    for (Index last = frames.begin()->first; const auto& [frame, found] : frames) {
        for (Index empty = last + 1; empty < std::min(frame, last + most_empty_frames); ++empty) {
            tracker.update({}, seconds_at(empty));
        }
        tracker.update(found, seconds_at(frame));
        for (const Track& track : tracker.tracks()) {
            if (track.last.track > 0 && track.frames_unseen == 0) {
                std::map<Index, Detection>& sightings = tracks[track.last.track];
                if (sightings.empty() && track.sightings == 2 && !request.is_online) {
                    (sightings[last] = track.last).box = track.first;
                }
                (sightings[frame] = track.last).box = track.motion.box();
            }
        }
        last = frame;
    }
    return tracks;
}

/// With the whole file at hand, a glimpse can be dropped, and an object that was hidden for up to
/// a second can be put on the straight way between its sightings.
void use_hindsight(MotTracks& tracks, double rate) {
    constexpr size_t fewest_sightings = 3;
    const size_t longest = std::ranges::max(
        transformed(tracks, [](const auto& track) { return track.second.size(); }));
    std::erase_if(tracks, [&](const auto& track) {
        return track.second.size() < std::min(fewest_sightings, longest);
    });
    for (auto& [number, sightings] : tracks) {
        for (auto to = std::next(sightings.begin()); to != sightings.end(); ++to) {
            const auto [start, before] = *std::prev(to);
            const auto gap = static_cast<float>(to->first - start);
            for (Index frame = start + 1; frame < to->first && gap <= rate; ++frame) {
                Detection& between = sightings[frame] = before;
                for (const auto field : {&Box::x, &Box::y, &Box::width, &Box::height}) {
                    between.box.*field = std::lerp(before.box.*field, to->second.box.*field,
                                                   static_cast<float>(frame - start) / gap);
                }
            }
        }
    }
}

/// The first seven, without any empty ones at the end. Semicolons, tabs or spaces may part them
/// too.
std::vector<std::string> cells_of_row(std::string_view line) {
    std::string plain(line);
    std::erase(plain, '"');
    const auto has = [&](char mark) {
        return plain.find(mark) != std::string::npos;
    };
    const char separator = has(';') ? ';' : (has('\t') ? '\t' : (has(',') ? ',' : ' '));
    std::vector<std::string> cells;
    for (const std::string_view cell : split(plain, separator)) {
        if (cells.size() < 7 && (separator != ' ' || !cell.empty())) {
            cells.emplace_back(cell);
        }
    }
    while (!cells.empty() && cells.back().empty()) {
        cells.pop_back();
    }
    return cells;
}

std::string as_mot_rows(const MotTracks& tracks) {
    std::map<Index, std::string> rows;
    for (const auto& [number, sightings] : tracks) {
        for (const auto& [frame, found] : sightings) {
            const Box& box = found.box;
            rows[frame] +=
                fmt::format("{},{},{:.2f},{:.2f},{:.2f},{:.2f},{:.4f}{}", frame, number, box.left(),
                            box.top(), box.width, box.height, found.probability, mot_row_end);
        }
    }
    return join(transformed(rows, [](const auto& entry) { return entry.second; }), "");
}

}  // namespace

MotFrames read_mot_file(const std::string& path) {
    constexpr size_t most_in_frame = 10'000;
    MotFrames frames;
    for_each_line(path, "file of detections", [&](std::string_view line, Index number) {
        const std::vector<std::string> words = cells_of_row(line);
        const bool is_heading =
            frames.empty() && lower_case(line).find("frame") != std::string::npos;
        if (words.empty() || line.starts_with('#') || is_heading) {
            return;
        }
        std::vector<double> cells = transformed(
            words, [](const std::string& word) { return parse_plain_number(word).value_or(NAN); });
        if (cells.size() < 6 || cells[0] != std::floor(cells[0]) ||
            !std::ranges::all_of(cells, [](double cell) { return std::abs(cell) < 1e9; })) {
            fail("{}:{}: expected frame,id,left,top,width,height,score, but found {}", path, number,
                 excerpt(line));
        }
        cells.resize(7, 1);
        const std::vector<float> own(cells.begin(), cells.end());
        std::vector<Detection>& found = frames[std::llround(cells[0])];
        found.push_back({0, own[6] == -1 ? 1 : own[6],
                         box_between(own[2], own[3], own[2] + own[4], own[3] + own[5])});
        if (found.size() > most_in_frame) {
            fail("{}:{}: a frame has more than {} boxes", path, number, most_in_frame);
        }
    });
    if (frames.empty()) {
        fail("{} has no detections", path);
    }
    for (auto& [frame, found] : frames) {
        std::ranges::stable_sort(found, std::greater(), &Detection::probability);
    }
    return frames;
}

OptionList MotRequest::options() {
    return {{"out FILE", &out, "Where to save the tracks"},
            {"rate N", &rate, "The frames in a second (default: 30)", {0, 10'000}},
            {"thresh T", &threshold, "The score that starts a track (default: 0.6)"},
            {"online", &is_online, "Use no later frames: fill no gaps, and drop no glimpses"},
            force_option(guard)};
}

std::string track_mot_file(MotRequest request) {
    if (request.out.empty() || request.rate == 0) {
        throw UsageError(request.out.empty()
                             ? "say where to save the tracks: " + spell_option("out", "FILE")
                             : spell_option("rate") + " must be above 0");
    }
    request.guard.add_inputs({request.detections});
    request.guard.check(request.out, FileKind::tracks);
    MotFrames frames = read_mot_file(request.detections);
    const double faintest =
        Tracking::for_detecting({.threshold = request.threshold}).threshold.value_or(0);
    for (auto& [frame, found] : frames) {
        std::erase_if(found, [&](const Detection& one) { return one.probability <= faintest; });
    }
    MotTracks tracks = follow_frames(frames, request);
    if (!request.is_online && !tracks.empty()) {
        use_hindsight(tracks, request.rate);
    }
    prepare_output_folder(folder_of(request.out));
    write_file(request.out, as_mot_rows(tracks));
    return fmt::format(
        "Saved {} in {}{}", count_of(std::ssize(tracks), "track"), request.out,
        tracks.empty() ? "; if the scores are low, try " + spell_option("thresh", "0.25") : "");
}

}  // namespace dusknet

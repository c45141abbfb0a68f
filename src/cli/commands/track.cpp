#include "cli/commands/commands.h"
#include "cli/common.h"
#include "jobs/mot_files.h"

namespace dusknet::cli {

int track_command(Arguments& arguments) {
    arguments.describe(
        "Link the boxes in a MOTChallenge file into tracks. For a video, use test --track.",
        {"track det.txt --out tracks.txt --rate 25"});
    MotRequest request;
    arguments.required("DETECTIONS", request.detections,
                       "Rows of frame,id,left,top,width,height,score");
    arguments.add(request.options());
    arguments.parse();
    print_note(track_mot_file(request));
    return 0;
}

}  // namespace dusknet::cli

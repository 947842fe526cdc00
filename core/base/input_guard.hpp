// The rule that no output replaces a file that this process reads. Files are told apart by what
// they are, so no other name, link or redirection gets past it. `open_file` and `output_file` apply
// it, and whichever of the two comes second throws `error`. Any thread may call these.
#pragma once

#include <string>

namespace sumscope {

/// Records a file as an input. Anything but a regular file is passed over.
void guard_input(int descriptor);
void guard_input(const std::string& path);

/// For a document that is opened to be edited and saved again.
void unguard_input(const std::string& path);

/// Records that `writer` is about to replace what is at `path`, until `release_output`.
void claim_output(const void* writer, const std::string& path);
void release_output(const void* writer);

}  // namespace sumscope

#include "api/options.h"

#include "base/text.h"

namespace dusknet {

std::vector<std::string> copy_options(const char* const* list) {
    std::vector<std::string> given;
    for (; list != nullptr && *list != nullptr; ++list) {
        given.emplace_back(*list);
    }
    return given;
}

std::string key_of(std::string_view given) {
    return lower_case(trim(given.substr(0, given.find('='))));
}

std::vector<std::string> set_options(const OptionList& options,
                                     const std::vector<std::string>& given) {
    std::vector<std::string> rest;
    for (const std::string& text : given) {
        const size_t equals = text.find('=');
        const Option* option = find_option(options, key_of(text));
        if (option != nullptr && equals != std::string::npos) {
            option->set(text.substr(equals + 1));
        } else {
            rest.push_back(text);
        }
    }
    return rest;
}

}  // namespace dusknet

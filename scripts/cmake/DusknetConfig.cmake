# find_package(Dusknet) gives a target for each library that is installed:
#   Dusknet::dusknet   the whole library
#   Dusknet::runtime   the part that opens a model and predicts

get_filename_component(_dusknet_lib "${CMAKE_CURRENT_LIST_DIR}/../.." REALPATH)
get_filename_component(_dusknet_include "${_dusknet_lib}/@INCLUDE@" ABSOLUTE)
get_filename_component(_dusknet_shared "${_dusknet_lib}/@SHARED@" ABSOLUTE)

if(EXISTS "${_dusknet_shared}" AND NOT TARGET Dusknet::dusknet)
    add_library(Dusknet::dusknet SHARED IMPORTED)
    set_target_properties(Dusknet::dusknet PROPERTIES
        IMPORTED_LOCATION "${_dusknet_shared}"
        IMPORTED_IMPLIB "${_dusknet_lib}/libdusknet.dll.a"
        INTERFACE_INCLUDE_DIRECTORIES "${_dusknet_include}")
endif()

if(EXISTS "${_dusknet_lib}/libdusknet-runtime.a" AND NOT TARGET Dusknet::runtime)
    include(CMakeFindDependencyMacro)
    find_dependency(Threads)
    add_library(Dusknet::runtime STATIC IMPORTED)
    # The C++ library is named, so that a project in C alone can link too.
    set_target_properties(Dusknet::runtime PROPERTIES
        IMPORTED_LOCATION "${_dusknet_lib}/libdusknet-runtime.a"
        INTERFACE_INCLUDE_DIRECTORIES "${_dusknet_include}"
        INTERFACE_LINK_LIBRARIES "Threads::Threads;$<IF:$<PLATFORM_ID:Darwin>,c++,stdc++>;m"
        INTERFACE_LINK_OPTIONS "LINKER:$<IF:$<PLATFORM_ID:Darwin>,-dead_strip,--gc-sections>")
endif()

foreach(_dusknet_part IN LISTS Dusknet_FIND_COMPONENTS)
    if(Dusknet_FIND_REQUIRED_${_dusknet_part} AND NOT TARGET Dusknet::${_dusknet_part})
        set(Dusknet_FOUND FALSE)
        set(Dusknet_NOT_FOUND_MESSAGE "Dusknet::${_dusknet_part} is not in ${_dusknet_lib}")
    endif()
endforeach()

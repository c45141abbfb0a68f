cmake_minimum_required(VERSION 3.16)
project(describe C)

find_package(Dusknet 0.2 REQUIRED COMPONENTS ${LIBRARY})
add_executable(describe describe.c)
target_link_libraries(describe PRIVATE Dusknet::${LIBRARY})

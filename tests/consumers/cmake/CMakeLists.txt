cmake_minimum_required(VERSION 3.18)
project(consumer C CXX)

find_package(turnpike 0.1 REQUIRED)
add_executable(consumer consumer.cc)
add_executable(c_consumer from_c.c)
target_link_libraries(consumer turnpike::turnpike)
target_link_libraries(c_consumer turnpike::turnpike)

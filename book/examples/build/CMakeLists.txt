cmake_minimum_required(VERSION 3.20)
project(answer C)
add_executable(answer answer.c)

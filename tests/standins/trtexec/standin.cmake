add_executable(trtexec-enqueue ${CMAKE_CURRENT_LIST_DIR}/enqueue.c)
standin_binary(trtexec-enqueue)
target_link_libraries(trtexec-enqueue PRIVATE standin_cuda)
add_dependencies(standins trtexec-enqueue)

# In a folder of its own, so that only a daemon that is pointed at it finds it.
standin_shared(standin_onnxruntime onnxruntime
  ${CMAKE_CURRENT_LIST_DIR}/options.c ${CMAKE_CURRENT_LIST_DIR}/session.c)
target_include_directories(standin_onnxruntime PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(standin_onnxruntime PRIVATE standin_gpu standin_cuda)
set_target_properties(standin_onnxruntime PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${standins_dir}/onnxruntime
  INSTALL_RPATH ${standins_dir})
add_dependencies(standins standin_onnxruntime)

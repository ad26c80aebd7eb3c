# The tests compile these themselves. They are built here for the warnings, and so that clang-tidy knows them.
foreach name : ['as_bridge', 'foreign_abi', 'race']
  executable(name, name + '.c', dependencies: internals)
endforeach

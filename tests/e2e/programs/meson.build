# The tests compile these themselves. They are built here for the warnings, and so that clang-tidy knows them.
foreach name : ['foreign_abi', 'foreign_call', 'path_race', 'race', 'under_filter']
  executable(name, name + '.c', dependencies: internals)
endforeach

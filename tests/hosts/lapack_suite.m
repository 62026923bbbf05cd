% Runs the test files of Octave's installation that the arguments name.
tests = [genpath(fullfile(OCTAVE_HOME, "share/octave", version, "etc/tests")), pathsep, path];
for name = argv'
  rand("state", 1);
  randn("state", 1);
  [~, count] = test(file_in_path(tests, name{1}), "quiet", stdout);
  printf("ran %d of %s\n", count, name{1});
end

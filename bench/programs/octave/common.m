% What the Octave programs share. Each runs in this folder, with one argument: tiny, small or large.
rand("state", 1);
randn("state", 2);

function varargout = pick(tiny, small, large)
  varargout = num2cell(struct("tiny", tiny, "small", small, "large", large).(argv(){end}));
end

function ratio = relative_error(found, expected)
  ratio = norm(found - expected, "fro") / norm(expected, "fro");
end

function squares = squared_distances(a, b)
  squares = max(sumsq(a, 2) + sumsq(b, 2)' - 2 * a * b', 0);
end

% check(NAME, ERROR, LIMIT, ...) prints them for bench/programs.py to judge.
function check(varargin)
  pairs = sprintf('"%s": ["%g", "%g"], ', varargin{:});
  printf('{"checks": {%s}}\n', pairs(1:end - 2));
end

-- Adds events to the kill log, and in the same instant lists what has passed the gate and is unanswered.
require_generation()
for i = 4, #ARGV do
  redis.call('RPUSH', prefix .. 'kills', ARGV[i])
end
local sending = #ARGV > 3 and redis.call('HVALS', prefix .. 'sending') or {}
return '{"kills":' .. kill_news(ARGV[3]) .. ',"sending":' .. list(sending) .. '}'

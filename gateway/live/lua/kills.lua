-- Adds events to the kill log, and in the same instant lists what has passed the gate and is unanswered.
require_generation(#ARGV > 3)
for i = 4, #ARGV do
  redis.call('RPUSH', prefix .. 'kills', ARGV[i])
end
local sending = {}
if #ARGV > 3 then
  sending = redis.call('HVALS', prefix .. 'sending')
  for _, passenger in ipairs(redis.call('HVALS', prefix .. 'sending_before_rebuild')) do
    sending[#sending + 1] = passenger
  end
end
return '{"kills":' .. kill_news(ARGV[3]) .. ',"sending":' .. list(sending) .. '}'

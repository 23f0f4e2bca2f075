-- Records how a request ended. What was never sent gives back its slot, and its key unless a hold has it.
require_generation()
local client, version = ARGV[3], ARGV[4]
local key, request_id, slot, outcome = prefix .. 'key:' .. client .. ' ' .. ARGV[5], ARGV[6], ARGV[7], ARGV[8]
if not has_version(client, version) then
  return 'false'
end
put_rows(client, version, 9)
redis.call('HDEL', prefix .. 'sending', request_id)
redis.call('HDEL', prefix .. 'sending_before_rebuild', request_id)
local holds_key = redis.call('HGET', key, 'request') == request_id
if outcome == '' then
  rate_give_back(prefix .. 'rate:' .. client, slot)
  rate_give_back(prefix .. 'minute:' .. client, request_id)
  if holds_key then redis.call('HDEL', key, 'request', 'claim', 'outcome') end
else
  rate_start_window(prefix .. 'rate:' .. client, slot, now)
  if holds_key then redis.call('HSET', key, 'outcome', outcome) end
end
return 'true'

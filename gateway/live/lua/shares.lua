-- Replaces a client's share of the firm's exposure, if the book is as it was when that was worked out.
require_generation()
local client = ARGV[3]
if not has_version(client, ARGV[4]) then
  return 'false'
end
local given = {}
for i = 5, #ARGV, 2 do
  given[ARGV[i]] = true
  set_share(client, ARGV[i], ARGV[i + 1])
end
for _, underlying in ipairs(redis.call('HKEYS', prefix .. 'share:' .. client)) do
  if not given[underlying] then set_share(client, underlying, 0) end
end
return 'true'

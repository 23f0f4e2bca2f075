-- Writes rows if the book is unchanged. With `replace_all`, they become the whole book.
require_generation()
local client, version, replace_all, synced_at = ARGV[3], ARGV[4], ARGV[5], ARGV[6]
if not has_version(client, version) then
  return 'false'
end
if replace_all == '1' then
  redis.call('UNLINK', prefix .. 'rows:' .. client, prefix .. 'changes:' .. client)
  redis.call('HSET', prefix .. 'meta:' .. client, 'base', version + 1)
end
put_rows(client, version, 7)
if synced_at ~= '0' then
  redis.call('HSET', prefix .. 'meta:' .. client, 'synced_at', synced_at)
end
return 'true'

require_generation()
local clients = redis.call('HKEYS', prefix .. 'watched')
return #clients > 0 and cjson.encode(clients) or '[]'

# [what is written, what it gives], by template version. The lab's Heat is held to the same answers.
# "(a fault)" means that it is refused.
parameters:
  word: {type: string, default: plum}
  count: {type: number, default: "3"}
  flag: {type: boolean, default: "on"}
  names: {type: comma_delimited_list, default: "a, b,c"}
  data: {type: json, default: {list: [1, {deep: x}], none: null, empty: {}, ports: [80, 443]}}
cases:
  "2013-05-23":
    - [{get_param: word}, plum]
    - [{get_param: count}, 3]
    - [{get_param: flag}, true]
    - [{get_param: names}, [a, " b", c]]
    - [{get_param: [data, list, 1, deep]}, x]
    - [{get_param: [data, list, "0"]}, 1]
    - [{get_param: [data, list, -1]}, {deep: x}]
    - [{get_param: [data, list, 9]}, ""]
    - [{get_param: [data, missing, more]}, ""]
    - [{get_param: [data, none]}, null]
    - [{get_param: [word, 0]}, p]
    - [{get_param: nothing}, (a fault)]
    - [{Ref: word}, plum]
    - [{list_join: ["-", [a, null, b]]}, a--b]
    - [{list_join: ["-", {get_param: [data, none]}]}, ""]
    - [{list_join: ["-", [a, 1]]}, (a fault)]
    - [{list_join: ["-", [a, [b]]]}, (a fault)]
    - [{str_replace: {template: "$a $ab $n $t $z", params: {$a: $ab, $ab: "2", $n: 1.5, $t: true, $z: null}}}, "$ab 2 1.5 True "]
    - [{str_replace: {template: abc, params: {ab: X, bc: Y}}}, Xc]
    - [{str_replace: {template: x, params: {x: [1]}}}, (a fault)]
    - [{"Fn::Join": [",", [a, b]]}, "a,b"]
    - [{"Fn::Split": [",", "a,,b"]}, [a, "", b]]
    - [{"Fn::Replace": [{$a: one}, "$a $a"]}, one one]
    - [{"Fn::Base64": plain}, plain]
    - [{"Fn::Select": ["1", [a, b]]}, b]
    - [{"Fn::Select": [5, [a, b]]}, ""]
    - [{"Fn::Select": [k, {k: v}]}, v]
    - [{"Fn::Select": [k, '{"k": [1]}']}, [1]]
    - [{"Fn::Select": [0, ""]}, ""]
    - [{"Fn::Select": [x, [a]]}, (a fault)]
    - [{"Fn::MemberListToMap": [Name, Value, [.member.0.Name=a, .member.0.Value=b=c, .member.1.Name=d]]}, {a: b=c}]
    - [{digest: [md5, a]}, {digest: [md5, a]}]
  "2014-10-16":
    - [{"Fn::Select": [0, {get_param: names}]}, a]
    - [{repeat: {template: a, for_each: {a: [b]}}}, {repeat: {template: a, for_each: {a: [b]}}}]
  "2015-04-30":
    - [{digest: [SHA1, abc]}, a9993e364706816aba3e25717850c26c9cd0d89d]
    - [{digest: [md5, é]}, 3406877694691ddd1dfb0aca54681407]
    - [{digest: [md5, €]}, (a fault)]
    - [{digest: [rot13, a]}, (a fault)]
    - [{repeat: {template: {k<x>: [<x><y>, 1]}, for_each: {<x>: [a, b], <y>: [c]}}}, [{ka: [ac, 1]}, {kb: [bc, 1]}]]
    - [{repeat: {template: <x>, for_each: {<x>: {get_param: [data, none]}}}}, []]
    - [{repeat: {template: <x>, for_each: {<x>: {a: 1}}}}, (a fault)]
  "2015-10-15":
    - [{list_join: [", ", [a], [{b: é, a: 1}, [2]], null]}, 'a, {"a": 1, "b": "\u00e9"}, [2]']
    - [{str_replace: {template: x, params: {x: {b: true, a: null}}}}, '{"a": null, "b": true}']
    - [{str_split: [",", "a,b"]}, [a, b]]
    - [{str_split: [",", "a,b", "-1"]}, b]
    - [{str_split: [",", "a,b", 2]}, (a fault)]
    - [{str_split: [",", null]}, null]
  "2016-04-08":
    - [{map_merge: [{a: 1, b: {c: 2}}, null, {b: {d: 3}}]}, {a: 1, b: {d: 3}}]
    - [{map_merge: [{a: 1}, [b]]}, (a fault)]
  newton:
    - [{map_replace: [{a: x, b: [x]}, {keys: {a: c}, values: {x: y}}]}, {c: y, b: [x]}]
    - [{map_replace: [{a: 1, b: 2}, {keys: {a: b}}]}, (a fault)]
    - [{repeat: {template: <k>!, for_each: {<k>: {a: 1}}}}, [a!]]
    - [{yaql: {expression: $.data.ports.sum(), data: {get_param: data}}}, 523]
    - [{yaql: {expression: "$.data.where($ > 1).select({n => $ * 2})", data: [1, 2, 3]}}, [{n: 4}, {n: 6}]]
    - [{yaql: {expression: "[pow(2, 10), shiftBitsLeft(1, 3), 'a b'.split(' ')]"}}, [1024, 8, [a, b]]]
    - [{yaql: {expression: "[[1, a].join('-'), '+'.join([b, null]), round(1.26, 1), let(x => 2) -> $x]"}}, [1-a, b+null, 1.3, 2]]
    - [{yaql: {expression: "[aab.replace(a, c, count => 1), ab.replace({a => 1}), ab.replace(regex('(a)'), '\\\\1-'), regex(b).replace(abb, c)]"}}, [cab, 1b, a-b, acc]]
    - [{yaql: {expression: $.data.missing, data: {}}}, (a fault)]
    - [{if: [{equals: [{get_param: count}, 3]}, "yes", "no"]}, "yes"]
    - [{if: [{equals: [{get_param: count}, "3"]}, "yes", "no"]}, "no"]
    - [{if: [{and: [{get_param: flag}, {not: false}, {or: [false, true]}]}, 1, {get_param: nothing}]}, 1]
  ocata:
    - [{filter: [[a, null], [a, b, null, [a]]]}, [b, [a]]]
    - [{filter: [[a], null]}, null]
    - [{str_replace_strict: {template: ab, params: {a: ""}}}, b]
    - [{str_replace_strict: {template: ab, params: {c: d}}}, (a fault)]
  pike:
    - [{str_replace_vstrict: {template: ab, params: {a: 0}}}, 0b]
    - [{str_replace_vstrict: {template: ab, params: {a: []}}}, (a fault)]
    - [{list_concat: [[a], null, [[b], a]]}, [a, [b], a]]
    - [{list_concat: [[a], b]}, (a fault)]
    - [{list_concat_unique: [[a, {k: 1}], [{k: 1}, b, a]]}, [a, {k: 1}, b]]
    - [{contains: [80, {get_param: [data, ports]}]}, true]
    - [{contains: [lu, {get_param: word}]}, true]
    - [{if: [{contains: [z, {get_param: names}]}, 1, 2]}, 2]
    - [{if: [{yaql: {expression: $.data > 2, data: {get_param: count}}}, 1, 2]}, 1]
    - [{repeat: {template: x=y, for_each: {x: [a, b], y: [c, d]}, permutations: false}}, [a=c, b=d]]
    - [{repeat: {template: x=y, for_each: {x: [a, b], y: [c]}, permutations: false}}, (a fault)]
    - - make_url: {scheme: https, username: a b, password: p@/, host: "::1", port: "8443", path: /x y, query: {q: a/b c}, fragment: é}
      - "https://a%20b:p%40%2F@[::1]:8443/x%20y?q=a/b+c#%C3%A9"
    - [{make_url: {host: example.com, path: p}}, //example.com/p]
  wallaby:
    - [[a, {if: [false, b]}, {if: [true, c]}], [a, c]]
    - [{a: {if: [false, 1]}, b: {if: [true, {if: [false, 2]}, 3]}, c: 4}, {c: 4}]
    - [{if: [false, 1]}, null]
    - [{list_join: [",", [a, {if: [false, b]}]]}, a]

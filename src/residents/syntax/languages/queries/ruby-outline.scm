[(block) (do_block)] @hidden

[(method name: (_) @name) (singleton_method name: (_) @name)] @function
(class body: (_ (method name: (_) @name) @method))
(method name: (_) @name parameters: (_)? @parameters (#eq? @name "initialize")) @constructor
(assignment left: (constant) @name) @variable

[(class name: (_) @name) (module name: (_) @name)] @class
(class name: (_) @name superclass: (superclass [(constant) (scope_resolution)] @base))
